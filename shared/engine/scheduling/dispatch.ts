import { backOff } from "../../ports/random.ts";
import { halfHeld } from "../../rules/scheduling/holders.ts";
import { type PoolId, poolId, ticketText } from "../../rules/scheduling/ledger.ts";
import type { QueueEntry } from "../../rules/scheduling/queue-entry.ts";
import { poolsOf } from "../../rules/scheduling/room.ts";
import { opensGap } from "../../rules/scheduling/schedule.ts";
import type { Decision } from "../../rules/scheduling/snapshot.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import type { Accounts } from "../money/accounts.ts";
import { tendAccounts } from "../money/enforce.ts";
import { tellRuns, undoGrant, withinItemSize, writeDecisions } from "./grant.ts";
import { Survey } from "./survey.ts";
import { syncHolders } from "./sync-holders.ts";
import { verifyEntries } from "./verify.ts";

const MOST_CONFLICTS = 6;

/** Starts what can start in these pools, and in all that compete for them. Any number of dispatchers may run at once. */
export async function dispatch(context: Context, pools: Iterable<PoolId>): Promise<void> {
  const seeds = new Set(pools);
  if (seeds.size === 0) return;
  const dispatcher = new Dispatcher(context, seeds);
  if (!(await dispatcher.run())) for (const id of seeds) await continueLater(context, { kind: "pool", id });
  for (const id of dispatcher.overflowing) await continueLater(context, { kind: "overflow", id });
  if (dispatcher.accounts) await tendAccounts(context, dispatcher.accounts);
}

export function dispatchGroups(context: Context, groups: string[]): Promise<void> {
  return dispatch(
    context,
    groups.map((name) => poolId("group", name)),
  );
}

type Outcome = "settled" | "again" | "conflict";

class Dispatcher {
  /** As the last round read them. */
  accounts?: Accounts;
  /** The groups that it has come by, and whose waiting runs may move to peers. */
  readonly overflowing = new Set<string>();
  /** Grants that this dispatcher has begun to write, and has not told their runs. */
  private readonly begun = new Map<string, QueueEntry>();
  private readonly passedOver = new Set<string>();
  /** The pools in which this dispatcher's own writes have made room. */
  private readonly freed = new Set<PoolId>();

  constructor(
    private readonly context: Context,
    private readonly seeds: Set<PoolId>,
  ) {}

  /** False if work is left. The first round is free: whoever made room always tries to fill it. */
  async run(): Promise<boolean> {
    const { context, freed } = this;
    let conflicts = 0;
    for (let round = 0; conflicts < MOST_CONFLICTS && (round === 0 || context.allowance.spend()); round++) {
      const outcome = await this.round();
      if (outcome === "conflict") await backOff(context, ++conflicts);
      else conflicts = 0;
      if (outcome === "settled") await this.undoBegun();
      if (outcome === "settled" && freed.size === 0) return true;
      for (const pool of freed) this.seeds.add(pool);
      freed.clear();
    }
    await this.undoBegun();
    for (const pool of freed) this.seeds.add(pool);
    return false;
  }

  private async round(): Promise<Outcome> {
    const { context, freed } = this;
    const survey = new Survey(context, this.passedOver);
    await survey.open([...this.seeds]);
    for (const { name, overflow, paused } of survey.pools.values()) if (overflow && !paused) this.overflowing.add(name);
    if (survey.isFull() && this.begun.size === 0) return "settled";
    const { decisions, unread } = await survey.decide();
    this.accounts = survey.accounts;
    // A run frees its pools one by one, and whoever is next for one of them alone must not get in between.
    if (await syncHolders(context, survey.pools, halfHeld(survey.pools), freed)) return "again";

    const entryOf = ({ waiter }: Decision): QueueEntry[] => [survey.entries.get(ticketText(waiter)) ?? []].flat();
    const orphans = [...survey.entries.values()].filter((entry) => survey.missingFor(entry));
    // A stale entry that holds nobody up is left for the reconciler.
    const matters = context.allowance.background || decisions.some((each) => each.kind !== "wait" || each.behind);
    const telling = matters
      ? decisions.filter((each) => each.kind !== "wait" || each.reservation || each.waiter.standsFor)
      : [];
    const toVerify = [...new Set([...orphans, ...telling.flatMap(entryOf)])];
    const runs = await verifyEntries(context, survey, toVerify, this.passedOver, freed);
    if (!runs) return "again";

    const storable = withinItemSize(survey, decisions);
    const affordable = this.affordable(storable);
    const starts = affordable.filter(({ kind }) => kind === "start");
    for (const entry of starts.flatMap(entryOf)) this.begun.set(ticketText(entry), entry);
    if (!(await writeDecisions(context, survey, affordable))) {
      // The next round has to see what was half granted, even if it no longer reads as far as those runs.
      for (const pool of starts.flatMap(({ waiter }) => poolsOf(waiter))) this.seeds.add(pool);
      return "conflict";
    }
    await tellRuns(context, survey, affordable, runs, freed);
    const snapshot = survey.snapshot();
    const unseated = new Set(snapshot.occupants.filter(({ group }) => !group).map(ticketText));
    const told = new Set(starts.map(({ waiter }) => ticketText(waiter)));
    for (const key of this.begun.keys()) if (told.has(key) || !unseated.has(key)) this.begun.delete(key);
    const stopsAnother = affordable.some(
      (each) => each.kind === "preempt" && each.victims.some(({ yields }) => !yields?.leavesBy),
    );
    const hasMore = unread !== undefined || affordable.length < storable.length || opensGap(snapshot, affordable);
    return hasMore && (told.size > 0 || stopsAnother) ? "again" : "settled";
  }

  /** The decisions up to the first grant that the allowance does not reach to. */
  private affordable(decisions: Decision[]): Decision[] {
    let grants = 0;
    const end = decisions.findIndex(({ kind }) => kind === "start" && grants++ > 0 && !this.context.allowance.spend());
    return end < 0 ? decisions : decisions.slice(0, end);
  }

  /** Gives back what was taken for runs that then lost the rest to others. */
  private async undoBegun(): Promise<void> {
    for (const entry of this.begun.values()) await undoGrant(this.context, entry, this.freed);
    this.begun.clear();
  }
}
