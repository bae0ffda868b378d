import pMap from "p-map";
import type { Context } from "../context.ts";
import { handOver } from "../hand-over.ts";
import { commitSet, type Transition, wasWritten } from "../runs/commit.ts";
import { createEntries } from "../runs/create.ts";
import type { Entry } from "../runs/entry.ts";
import { followUp } from "../runs/follow-up.ts";
import { setsAround } from "../runs/id.ts";
import { review } from "../runs/review.ts";
import { isRun, isSet, readEntries, readEntry } from "../runs/store.ts";
import { isEnded, isFailure } from "../schema/status.ts";
import { dispatch } from "../slots/dispatch.ts";
import { PARALLEL_WRITES, RUNS_PER_PAGE } from "../store/paging.ts";
import type { Stored } from "../store/table.ts";
import { SECOND } from "../units.ts";
import { gateOf } from "./gate.ts";
import { memberId, type Plan, plannedEntry, readPlan } from "./plan.ts";
import type { RunSet } from "./set.ts";
import { beginWalk, syncSet } from "./sync.ts";

/** Walks as far as this invocation may, and hands the rest over. */
export async function walkOrHandOver(context: Context, set: Stored<RunSet>): Promise<void> {
  if (!(await walkSet(context, set))) await handOver(context, { kind: "run", id: set.value.id });
}

/**
 * Goes over a set's members in repeatable pages from its stored cursor: creates those that are missing, and reviews the
 * others against a cancel, a failed step and the clock. Says whether it got to the end.
 */
export async function walkSet(context: Context, start: Stored<RunSet>): Promise<boolean> {
  let set = start;
  const plan = set.value.cursor === undefined ? undefined : await readPlan(context, set.value.id);
  while (plan && set.value.cursor !== undefined && !set.value.removing) {
    const { cursor, round, total } = set.value;
    const end = Math.min(cursor + RUNS_PER_PAGE, total);
    if (!context.budget.spend(end - cursor) || !(await walkPage(context, plan, set, cursor, end))) return false;
    const moved = await commitSet(context, set, (draft) => {
      if (draft.round !== round || draft.cursor !== cursor) return;
      draft.cursor = end < total ? end : undefined;
      draft.created = Math.max(draft.created, end);
    });
    if (!moved) return true;
    if (!wasWritten(moved) && !context.budget.background) return moved.after.cursor === undefined;
    set = wasWritten(moved) ? moved.stored : await waitForOtherWalker(context, moved.stored);
  }
  await syncSet(context, set.value.id);
  // Dispatchers pass over a lane whose head this walk was about to end.
  if (start.value.round > 0) await dispatch(context, set.value.groups);
  return true;
}

/** Two walkers would only repeat each other's work, so the loser watches, and takes over if the cursor stands still. */
async function waitForOtherWalker(context: Context, set: Stored<RunSet>): Promise<Stored<RunSet>> {
  if (set.value.cursor === undefined || !context.budget.spend()) return set;
  await context.clock.sleep(SECOND);
  const latest = await readEntry(context, set.value.id);
  return isSet(latest) && latest.revision !== set.revision ? waitForOtherWalker(context, latest) : set;
}

async function walkPage(context: Context, plan: Plan, set: Stored<RunSet>, from: number, to: number): Promise<boolean> {
  const positions = Array.from({ length: to - from }, (_, offset) => from + offset);
  const { id, path, created, round } = set.value;
  const gate = gateOf(`${id}.0`, [set, ...(await readEntries(context, setsAround(id)))]);
  const missing = positions.filter((position) => position >= created);
  const existingIds = positions.filter((position) => position < created).map((each) => memberId(plan, set.value, each));
  const existing = await readEntries(context, existingIds);
  const fresh = await createEntries(
    context,
    missing.map((position) => plannedEntry(plan, [...path, position])),
    gate,
  );

  // A step's fate may depend on that of the steps before it.
  const concurrency = set.value.kind === "pipeline" && round > 0 ? 1 : PARALLEL_WRITES;
  const reviewed = await pMap(existing.filter(isRun), (run) => review(context, run, { gate }), { concurrency });
  const transitions: Transition[] = [...reviewed.flatMap((each) => (each && wasWritten(each) ? [each] : [])), ...fresh];
  await followUp(context, transitions);

  const members: Stored<Entry>[] = [...existing, ...fresh.map((each) => each.stored)];
  for (const sweep of members.filter(isSet)) {
    const followed = await commitSet(context, sweep, (draft) => {
      if (draft.outerRound >= round) return;
      draft.outerRound = round;
      // A resumed pipeline revives what it had blocked. Only that reopens a sweep which has ended, not the walk itself.
      const mayHoldBlocked = isFailure(draft.status) && draft.status !== "upstream-failed";
      if (!isEnded(draft.status) || (gate.resumed && !gate.failure && mayHoldBlocked)) beginWalk(draft);
    });
    if (followed && wasWritten(followed)) await followUp(context, [followed]);
    if (followed?.after.cursor !== undefined && !(await walkSet(context, followed.stored))) return false;
  }
  return true;
}
