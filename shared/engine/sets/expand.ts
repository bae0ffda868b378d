import pMap from "p-map";
import { isEnded, isFailure } from "../../contract/schema/status.ts";
import { SECOND } from "../../contract/units.ts";
import type { Stored } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setOf, setsAround } from "../../rules/runs/id.ts";
import { entriesOf, type Transition, wasWritten } from "../../rules/runs/transition.ts";
import { poolId } from "../../rules/scheduling/ledger.ts";
import { barrierOf } from "../../rules/sets/barrier.ts";
import { memberId, type Plan, plannedEntry } from "../../rules/sets/plan.ts";
import { beginResync, noteRerun, type RunSet, reopen } from "../../rules/sets/set.ts";
import { countStatuses, endReason, overallStatus } from "../../rules/sets/status.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { unmark } from "../markers.ts";
import { PARALLEL_WRITES, RUNS_PER_PAGE } from "../paging.ts";
import { commitSet } from "../runs/commit.ts";
import { createEntries } from "../runs/create.ts";
import { review } from "../runs/review.ts";
import { isRun, isSet, readEntries, readEntry } from "../runs/store.ts";
import { dispatch } from "../scheduling/dispatch.ts";
import { dequeue, poolsAskedBy } from "../scheduling/queue.ts";
import { wasCutShort } from "./cut-short.ts";
import { liftPastFailure } from "./fail-fast.ts";
import { readPlan } from "./plans.ts";
import { isTalliedAlike, readTally, recordStatuses } from "./tally.ts";

/** Expands as far as this invocation may, and continues later. */
export async function expandOrContinueLater(context: Context, set: Stored<RunSet>): Promise<void> {
  if (!(await expandSet(context, set))) await continueLater(context, { kind: "expansion", id: set.value.id });
}

/**
 * Goes over a set's members in repeatable pages from its stored cursor: creates those that are missing, and reviews the
 * others against a cancel, a failed step and the clock. Says whether it got to the end.
 */
export async function expandSet(context: Context, start: Stored<RunSet>): Promise<boolean> {
  let set = start;
  const plan = set.value.cursor === undefined ? undefined : await readPlan(context, set.value.id);
  while (plan && set.value.cursor !== undefined && !set.value.removing) {
    const { cursor, round, total } = set.value;
    const end = Math.min(cursor + RUNS_PER_PAGE, total);
    if (!context.allowance.spend(end - cursor) || !(await expandPage(context, plan, set, cursor, end))) return false;
    const moved = await commitSet(context, set, (draft) => {
      if (draft.round !== round || draft.cursor !== cursor) return;
      draft.cursor = end < total ? end : undefined;
      draft.created = Math.max(draft.created, end);
    });
    if (!moved) return true;
    if (!wasWritten(moved) && !context.allowance.background) return moved.after.cursor === undefined;
    set = wasWritten(moved) ? moved.stored : await waitForOtherWorker(context, moved.stored);
  }
  const { id, round, groups, placeholder } = set.value;
  const pools = start.value.round > 0 ? groups.map((name) => poolId("group", name)) : [];
  if (placeholder) await dequeue(context, [placeholder]);
  await syncSet(context, id);
  // Dispatchers pass over the runs that a resync is about to end, and keep room for those yet to be created.
  await dispatch(context, [...pools, ...(placeholder ? poolsAskedBy(context, placeholder) : [])]);
  await unmark(context, { kind: "expansion", id }, round);
  return true;
}

/** Two workers would only repeat each other's work, so the loser watches, and takes over if the cursor stands still. */
async function waitForOtherWorker(context: Context, set: Stored<RunSet>): Promise<Stored<RunSet>> {
  if (set.value.cursor === undefined || !context.allowance.spend()) return set;
  await context.clock.sleep(SECOND);
  const latest = await readEntry(context, set.value.id);
  return isSet(latest) && latest.revision !== set.revision ? waitForOtherWorker(context, latest) : set;
}

async function expandPage(
  context: Context,
  plan: Plan,
  set: Stored<RunSet>,
  from: number,
  to: number,
): Promise<boolean> {
  const positions = Array.from({ length: to - from }, (_, offset) => from + offset);
  const { id, path, created, round } = set.value;
  const barrier = barrierOf(`${id}.0`, [set, ...(await readEntries(context, setsAround(id)))]);
  const missing = positions.filter((position) => position >= created);
  const existingIds = positions.filter((position) => position < created).map((each) => memberId(plan, set.value, each));
  const existing = await readEntries(context, existingIds);
  const fresh = await createEntries(
    context,
    missing.map((position) => plannedEntry(plan, [...path, position])),
    barrier,
  );

  // A step's fate may depend on that of the steps before it.
  const concurrency = set.value.kind === "pipeline" && round > 0 ? 1 : PARALLEL_WRITES;
  const reviewed = await pMap(existing.filter(isRun), (run) => review(context, run, { barrier }), { concurrency });
  const transitions: Transition[] = [...reviewed.flatMap((each) => (each && wasWritten(each) ? [each] : [])), ...fresh];
  await context.afterCommit(transitions);

  const members: Stored<Entry>[] = [...existing, ...fresh.map((each) => each.stored)];
  for (const sweep of members.filter(isSet)) {
    const followed = await commitSet(context, sweep, (draft) => {
      if (draft.outerRound >= round) return;
      draft.outerRound = round;
      // A resumed pipeline revives what it had blocked. Only that reopens a sweep which has ended, not the resync itself.
      const mayHoldBlocked = isFailure(draft.status) && draft.status !== "upstream-failed";
      if (!isEnded(draft.status) || (barrier.resumed && !barrier.failure && mayHoldBlocked)) beginResync(draft);
    });
    if (followed && wasWritten(followed)) await context.afterCommit([followed]);
    if (followed?.after.cursor !== undefined && !(await expandSet(context, followed.stored))) return false;
  }
  return true;
}

/** Ends or reopens a set to agree with its tally. `revived` are members that have just begun a new generation. */
async function syncSet(context: Context, id: string, revived: Entry[] = []): Promise<void> {
  const synced = await commitSet(context, id, async (set, { now }) => {
    for (const { rerun } of revived) noteRerun(set, rerun);
    // Always a write, which stops anyone who is about to end or block the set on older news.
    if (revived.length > 0) set.version++;
    await liftPastFailure(context, set, revived, now);
    if (set.cursor !== undefined) {
      if (revived.length > 0) reopen(set);
      return;
    }
    const tally = await readTally(context, set);
    const counts = countStatuses(tally.statuses);
    const cutShort = await wasCutShort(context, set, counts);
    const status = overallStatus({ ...set, cutShort }, counts);
    if (status === set.status) return;
    reopen(set);
    set.cutShort = cutShort;
    set.bypassed = tally.bypassed === set.total || undefined;
    if (isEnded(status)) Object.assign(set, { status, reason: endReason(set, counts), endedAt: now });
  });
  if (!synced || !(wasWritten(synced) || synced.after.invalidating)) return;
  await context.afterCommit([synced]);
  if (synced.after.round > synced.before.round) await expandOrContinueLater(context, synced.stored);
}

/** Records members' statuses in their sets' tallies, and ends or reopens the sets to agree. */
export async function updateSets(context: Context, transitions: Transition[]): Promise<void> {
  const bySet = new Map<string, Transition[]>();
  for (const transition of transitions) {
    const { before, after } = transition;
    const set = setOf(after.id);
    if (set === undefined || (before && isTalliedAlike(before, after) && !after.invalidating)) continue;
    bySet.set(set, [...(bySet.get(set) ?? []), transition]);
  }
  for (const [set, members] of bySet) {
    const mightHaveEnded = await recordStatuses(context, set, entriesOf(members));
    const revived = entriesOf(members).filter(({ invalidating }) => invalidating);
    if (mightHaveEnded || revived.length > 0) await syncSet(context, set, revived);
  }
}
