import { MINUTE, SECOND } from "../../contract/units.ts";
import { dueKey, queueOf } from "../../ports/keys.ts";
import { readPeers } from "../../ports/peers/directory.ts";
import { DEFAULT_OVERFLOW_AFTER_SECONDS, giveUp, moveTo, whyItStays } from "../../rules/peers/overflow.ts";
import { nextRemoteJob, type RemoteJob } from "../../rules/peers/remote.ts";
import type { Run } from "../../rules/runs/run.ts";
import { isQueuedWith, type PoolId, poolId, ticketText, usedOf } from "../../rules/scheduling/ledger.ts";
import { laneOf, type QueueEntry, sweepOrderOf } from "../../rules/scheduling/queue-entry.ts";
import type { Context } from "../context.ts";
import { groupNames } from "../groups/store.ts";
import { advance, momentOf } from "../runs/commit.ts";
import { dueEntries, setAlarms } from "../runs/due.ts";
import { readRun } from "../runs/store.ts";
import { type OpenLedger, readLedgers, readPools } from "../scheduling/ledger.ts";
import { queueEntries } from "../scheduling/queue.ts";
import { Survey } from "../scheduling/survey.ts";
import { Asker } from "./asker.ts";

/** How far into a queue runs are looked for that can move. */
const SEARCH_DEPTH = 256;
/** After so many that have not waited long enough, the rest is taken to be younger still. */
const MOST_YOUNG = 8;
const REFUSAL_STANDS = 10 * MINUTE;

/** Moves waiting runs of these groups, by default of all, to the peers that have room for them. */
export async function overflow(context: Context, groups?: string[]): Promise<void> {
  if (!groups && (await readPeers(context)).length === 0) return;
  const ledgers = await readLedgers(context, "group", groups ?? (await groupNames(context)));
  const asker = new Asker(context);
  for (const ledger of ledgers.values())
    if (ledger.overflow?.length && !ledger.paused) await new Spill(context, asker, ledger).run();
}

class Spill {
  /** What is known not to fit: a peer's name, alone or with a lane or a sweep. */
  private readonly closed = new Set<string>();
  private readonly staying = new Set<string>();
  private readonly young: { id: string; ticket: number; at: number }[] = [];

  constructor(
    private readonly context: Context,
    private readonly asker: Asker,
    private readonly group: OpenLedger,
  ) {}

  async run(): Promise<void> {
    const { context, young } = this;
    for await (const entry of this.waiting()) {
      if (young.length >= MOST_YOUNG || !context.allowance.spend()) break;
      if (this.peersFor(entry).length > 0 && !this.staying.has(sweepOrderOf(entry))) await this.consider(entry);
    }
    const [next] = young.sort((a, b) => a.at - b.at);
    if (!next) return;
    await dueEntries.put(context, dueKey(next.at, next), next);
    await setAlarms(context, [next.at]);
  }

  /** In the scheduler's order as far as that reads, and then in the queue's. */
  private async *waiting(): AsyncGenerator<QueueEntry> {
    const { context, group } = this;
    const survey = new Survey(context);
    await survey.open([group.id]);
    const { decisions } = await survey.decide();
    const decided = new Set(decisions.map(({ waiter }) => ticketText(waiter)));
    const mayMove = (entry: QueueEntry): boolean =>
      entry.group === group.name && !entry.isPlaceholder && entry.jobs.length > 0 && !survey.barOf(entry);
    yield* decisions
      .flatMap(({ kind, waiter }) => (kind === "wait" && survey.entries.get(ticketText(waiter))) || [])
      .filter(mayMove);
    if (group.overflow?.every((peer) => this.closed.has(peer))) return;
    const { pk, prefix } = queueOf(group.name);
    const { items } = await queueEntries.page(context, pk, { prefix, limit: SEARCH_DEPTH });
    yield* items.map(({ value }) => value).filter((entry) => mayMove(entry) && !decided.has(ticketText(entry)));
  }

  private peersFor(entry: QueueEntry): string[] {
    const parts = ["", laneOf(entry).join("/"), sweepOrderOf(entry)];
    return this.group.overflow?.filter((peer) => !parts.some((part) => this.closed.has(closing(peer, part)))) ?? [];
  }

  private async consider(entry: QueueEntry): Promise<void> {
    const { context } = this;
    const run = (await readRun(context, entry.id))?.value;
    if (!run || !isQueuedWith(run, entry.ticket)) return;
    const now = context.clock.now();
    const at = (run.queuedAt ?? now) + (this.group.overflowAfter ?? DEFAULT_OVERFLOW_AFTER_SECONDS) * SECOND;
    if (
      whyItStays(run, await this.asker.inheritedIn(entry.group), context.settings.hostProcesses) ||
      !(await this.isWithinLimits(entry))
    ) {
      // A member that has run here says nothing of the others.
      if (run.attempts.length === 0) this.staying.add(sweepOrderOf(entry));
    } else if (at > now) this.young.push({ id: run.id, ticket: run.ticket, at });
    else for (const peer of this.peersFor(entry)) if (await this.offer(run, entry, peer)) return;
  }

  /** Limits and `maxConcurrent` hold wherever it runs. */
  private async isWithinLimits({ limits }: QueueEntry): Promise<boolean> {
    const weights = new Map<PoolId, number>(
      Object.entries(limits).map(([name, weight]) => [poolId("limit", name), weight]),
    );
    if (weights.size === 0) return true;
    const pools = await readPools(this.context, [...weights.keys()]);
    return [...pools.values()].every((pool) => usedOf(pool) + (weights.get(pool.id) ?? 0) <= pool.capacity);
  }

  /** Says whether there is no need to ask another peer. */
  private async offer(run: Run, entry: QueueEntry, peer: string): Promise<boolean> {
    const { context, closed } = this;
    const now = context.clock.now();
    if (
      run.refusals?.some((each) => each.peer === peer && each.ticket === run.ticket && now < each.at + REFUSAL_STANDS)
    ) {
      closed.add(closing(peer, sweepOrderOf(entry)));
      return false;
    }
    const job = nextRemoteJob(run, {}, peer, momentOf(context));
    const answer = await this.asker.reserve(run, job, true);
    const phase = answer.kind === "view" ? answer.view.phase : undefined;
    if (answer.kind === "view" && phase === "reserved") {
      await this.move(run, { ...job, remote: { ...job.remote, id: answer.view.id, renewedAt: now } });
      return true;
    }
    if (phase === "queued" || phase === "ended") await this.withdraw(run, job);
    if (answer.kind === "view") closed.add(closing(peer, laneOf(entry).join("/")));
    else closed.add(closing(peer, answer.kind === "refused" ? sweepOrderOf(entry) : ""));
    if (answer.kind !== "refused" && answer.kind !== "revoked") return false;
    await advance(context, run.id, (draft) => {
      const others = draft.refusals?.filter((each) => each.peer !== peer) ?? [];
      if (isQueuedWith(draft, run.ticket))
        draft.refusals = [...others, { peer, ticket: run.ticket, at: now, reason: answer.reason }];
    });
    return false;
  }

  private async move(run: Run, job: RemoteJob): Promise<void> {
    await advance(this.context, run.id, (draft) => {
      if (isQueuedWith(draft, run.ticket) && draft.asked === run.asked) moveTo(draft, job.remote.peer, job);
      else giveUp(draft, run, job);
    });
  }

  /** A name that was used in vain is not used again. */
  private async withdraw(run: Run, job: RemoteJob): Promise<void> {
    await advance(this.context, run.id, (draft) => giveUp(draft, run, job));
  }
}

function closing(peer: string, part: string): string {
  return part ? `${peer} ${part}` : peer;
}
