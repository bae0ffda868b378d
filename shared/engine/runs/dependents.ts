import pMap from "p-map";
import { isEnded } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import { distantSourcesOf } from "../../rules/decisions/decision.ts";
import { voidResults } from "../../rules/results/run-results.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setsAround } from "../../rules/runs/id.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { type Barrier, barrierOf } from "../../rules/sets/barrier.ts";
import type { Context } from "../context.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { type Committed, commit, commitRun } from "./commit.ts";
import { childrenOf } from "./edges.ts";
import { nextGeneration, review, revive, waitAgain, waitsForParents } from "./review.ts";
import { isRun, readEntries } from "./store.ts";

type Visit = (child: Stored<Run>, barrier: Barrier) => Promise<Committed<Run> | undefined>;

/** Visits the children that still need it, and says whether the allowance reached to all of them. */
async function visitChildren(
  context: Context,
  parent: string,
  needsVisit: (child: Run) => boolean,
  visit: Visit,
  toDispatch?: Set<string>,
): Promise<boolean> {
  for await (const ids of childrenOf(context, parent)) {
    const found = await readEntries(context, [...ids, ...ids.flatMap(setsAround)]);
    const children = found.filter(isRun).filter(({ value }) => needsVisit(value));
    if (!context.allowance.spend(Math.max(1, children.length))) return false;
    const visited = await pMap(children, (child) => visit(child, barrierOf(child.value.id, found)), {
      concurrency: PARALLEL_WRITES,
    });
    const transitions = visited.flatMap((each) =>
      each && (wasWritten(each) || each.after.invalidating) ? [each] : [],
    );
    await context.afterCommit(transitions, toDispatch);
  }
  return true;
}

/** Lets the children of an ended parent start, or marks them `upstream-failed`. */
export function tellChildren(context: Context, parent: Entry, toDispatch: Set<string>): Promise<boolean> {
  const visit: Visit = (child, barrier) => review(context, child, { barrier, parent: parent.id });
  return visitChildren(context, parent.id, waitsForParents, visit, toDispatch);
}

/**
 * Carries an entry's new generation to everything downstream, depth first, and only then lets it satisfy dependencies again.
 * Otherwise a grandchild could start on the result of a parent that is about to be invalidated. The set around it has
 * been told already. Gives the entry as it then is, or undefined if this is unfinished.
 */
export async function invalidateDownstream(context: Context, entry: Entry): Promise<Entry | undefined> {
  const reached = setsAround(entry.id).slice(-1);
  const visit: Visit = (child, barrier) => {
    reached.push(child.value.id);
    return commitRun(context, child, (draft, { now }) => observeGeneration(context, draft, entry, barrier, now));
  };
  const isBehind = (child: Run): boolean => !hasObserved(child, entry) || child.invalidating === true;
  if (!(await visitChildren(context, entry.id, isBehind, visit))) return undefined;
  if ((await readEntries(context, reached)).some(({ value }) => value.invalidating)) return undefined;
  const done = await commit(context, entry.id, (draft) => {
    if (draft.generation === entry.generation) draft.invalidating = undefined;
  });
  return done?.after.invalidating ? undefined : done?.after;
}

function hasObserved(child: Run, parent: Entry): boolean {
  return (child.observed?.[parent.id] ?? 0) >= parent.generation;
}

/** Every child is written to, even one that only waits: somebody may be about to judge it by the parent's last generation. */
async function observeGeneration(
  context: Context,
  child: Run,
  parent: Entry,
  barrier: Barrier,
  now: number,
): Promise<void> {
  if (hasObserved(child, parent)) return;
  child.observed = { ...child.observed, [parent.id]: parent.generation };
  const rerun = parent.rerun ?? { number: 0, force: false };
  const isDistant = distantSourcesOf(child).includes(parent.id);
  const reliedOnIt = isDistant
    ? child.cleared === child.after.length && !child.bypassedParent
    : child.after.slice(0, child.cleared).includes(parent.id);
  if (isDistant && !reliedOnIt) return;
  if (isEnded(child.status)) {
    const wasKeptBack = rerun.force || child.status === "upstream-failed" || child.endedBy !== undefined;
    // A result that came from the parent's last generation is void, even if the child cannot run again.
    if (child.status !== "cancelled" && reliedOnIt)
      Object.assign(child, await nextGeneration(context, child, rerun, barrier, now));
    else if (wasKeptBack) await revive(context, child, rerun, barrier, now);
    if (reliedOnIt) voidResults(child, rerun.number);
    return;
  }
  if (rerun.force && rerun.number > (child.rerun?.number ?? 0)) child.rerun = rerun;
  if (!reliedOnIt) return;
  if (openAttempt(child)) child.afterStop ??= "restart";
  voidResults(child, rerun.number);
  await waitAgain(context, child);
}
