import pMap from "p-map";
import type { Stored } from "../../ports/table.ts";
import { beginAttempt, requeue } from "../../rules/runs/attempt.ts";
import type { Run } from "../../rules/runs/run.ts";
import { type Transition, wasWritten } from "../../rules/runs/transition.ts";
import { holderOf } from "../../rules/scheduling/holders.ts";
import { type Holder, isQueuedWith, isTicketOver, type PoolId, ticketText } from "../../rules/scheduling/ledger.ts";
import type { QueueEntry } from "../../rules/scheduling/queue-entry.ts";
import { holds, poolsOf } from "../../rules/scheduling/room.ts";
import type { Decision, Occupant } from "../../rules/scheduling/snapshot.ts";
import type { Context } from "../context.ts";
import { chargeTickets } from "../money/charges.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { advance, commitRun } from "../runs/commit.ts";
import { readRuns } from "../runs/store.ts";
import { type OpenLedger, writeLedger } from "./ledger.ts";
import { enqueue } from "./queue.ts";
import { endTicket, release } from "./release.ts";
import type { Survey } from "./survey.ts";
import { syncHolders } from "./sync-holders.ts";

/** An item has 400 KB at most, and holders grow a little after their grant. */
const MOST_LEDGER_BYTES = 340_000;

/** Leaves out the starts for which a ledger has no room in bytes. That takes hundreds of runs with many long-named limits each. */
export function withinItemSize(survey: Survey, decisions: Decision[]): Decision[] {
  const bytes = new Map<PoolId, number>();
  const sizeOf = (pool: PoolId): number =>
    bytes.get(pool) ?? JSON.stringify(survey.pools.get(pool)?.holders ?? []).length;
  return decisions.filter((decision) => {
    if (decision.kind !== "start") return true;
    const grown = poolsOf(decision.waiter).map(
      (pool) => [pool, sizeOf(pool) + JSON.stringify(holderOf(decision.occupant, pool)).length] as const,
    );
    if (grown.some(([, size]) => size > MOST_LEDGER_BYTES)) return false;
    for (const [pool, size] of grown) bytes.set(pool, size);
    return true;
  });
}

/**
 * Writes each ledger once, on condition that it is as surveyed: shared pools first, and groups last. A ledger that
 * already lists a ticket counts as done, so any dispatcher can finish another's grant. False means that another writer
 * got in between.
 */
export async function writeDecisions(context: Context, survey: Survey, decisions: Decision[]): Promise<boolean> {
  const now = context.clock.now();
  const starts = decisions.filter((each) => each.kind === "start");
  const victims = new Set(decisions.flatMap((each) => (each.kind === "preempt" ? each.victims.map(ticketText) : [])));
  const askers = survey.askers();

  const write = async (pool: OpenLedger): Promise<boolean> => {
    const listed = new Set(pool.holders.map(ticketText));
    const joining = starts.filter(({ occupant }) => holds(occupant, pool.id) && !listed.has(ticketText(occupant)));
    const isNewVictim = (holder: Holder): boolean =>
      victims.has(ticketText(holder)) && holder.yields?.leavesBy === undefined;
    // Whoever frees a pool dispatches the groups that it lists, so be listed before relying on that.
    const groups = pool.kind === "group" ? [] : [...new Set([...pool.groups, ...(askers.get(pool.id) ?? [])])];
    if (joining.length === 0 && groups.length === pool.groups.length && !pool.holders.some(isNewVictim)) return true;
    const holders = [
      ...pool.holders.map(({ yields, ...holder }) => ({
        ...holder,
        yields: yields && isNewVictim({ ...holder, yields }) ? { ...yields, leavesBy: now + yields.grace } : yields,
      })),
      ...joining.map(({ occupant }) => holderOf(occupant, pool.id)),
    ];
    return writeLedger(context, pool, { holders, groups });
  };
  for (const isGroup of [false, true]) {
    const pools = [...survey.pools.values()].filter(({ kind }) => (kind === "group") === isGroup);
    if ((await pMap(pools, write, { concurrency: PARALLEL_WRITES })).includes(false)) return false;
  }
  return true;
}

/** Begins the attempts of the runs that were granted, and stops the victims. */
export async function tellRuns(
  context: Context,
  survey: Survey,
  decisions: Decision[],
  runs: Map<string, Stored<Run>>,
  freed: Set<PoolId>,
): Promise<void> {
  const begin = async ({ id, ticket, ...seat }: Occupant): Promise<Transition[]> => {
    const told = await commitRun(context, runs.get(id) ?? id, (draft, moment) => {
      if (isQueuedWith(draft, ticket)) beginAttempt(draft, seat, moment);
    });
    const entry = survey.entries.get(ticketText({ id, ticket }));
    if (entry && isTicketOver(told?.after, ticket)) await giveBack(context, entry, freed);
    return told && wasWritten(told) ? [told] : [];
  };
  const starts = decisions.flatMap((each) => (each.kind === "start" ? [each.occupant] : []));
  await context.afterCommit((await pMap(starts, begin, { concurrency: PARALLEL_WRITES })).flat(), freed);

  const stop = async ({ victim: { id, ticket }, by }: { victim: Occupant; by: string }): Promise<void> => {
    const run = await advance(
      context,
      id,
      (draft, { now }) => draft.ticket === ticket && requeue(draft, { at: now, by }),
      freed,
    );
    // A victim whose grant is only half made has nothing to stop.
    const isOver =
      run && isQueuedWith(run, ticket) ? await endTicket(context, { id, ticket }, freed) : isTicketOver(run, ticket);
    if (isOver) await syncHolders(context, survey.pools, [{ id, ticket }], freed);
  };
  const stops = decisions.flatMap((each) =>
    each.kind === "preempt" ? each.victims.map((victim) => ({ victim, by: each.waiter.id })) : [],
  );
  // Stopping a run changes its owner's score, and that must not give the room back.
  const promised = decisions.flatMap(({ kind, waiter }) =>
    kind === "preempt" && waiter.score === undefined ? (survey.entries.get(ticketText(waiter)) ?? []) : [],
  );
  if (survey.accounts.standings && promised.length > 0)
    await enqueue(
      context,
      promised.map((entry) => ({ ...entry, isPromised: true })),
    );
  // One that is marked as leaving may not have been told, if its dispatcher lost a write or died.
  const known = await readRuns(
    context,
    stops.map(({ victim }) => victim.id),
  );
  await pMap(
    stops.filter(({ victim }) => known.get(victim.id)?.status !== "stopping"),
    stop,
    { concurrency: PARALLEL_WRITES },
  );
}

export async function undoGrant(context: Context, entry: QueueEntry, freed: Set<PoolId>): Promise<void> {
  if (await endTicket(context, entry, freed)) await giveBack(context, entry, freed);
}

/** Another dispatcher may have finished the grant, and its attempt may have ended since. */
async function giveBack(context: Context, entry: QueueEntry, freed: Set<PoolId>): Promise<void> {
  await chargeTickets(context, await readRuns(context, [entry.id]), [entry]);
  await release(context, entry.id, entry, freed);
}
