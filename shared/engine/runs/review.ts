import { isEnded, isFailure, isSuccess } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import { voidResults } from "../../rules/results/run-results.ts";
import { bypass, stop } from "../../rules/runs/decide.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Rerun } from "../../rules/runs/entry-base.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { isUndecided, nothingSpent, openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import type { PoolId } from "../../rules/scheduling/ledger.ts";
import { applyBarrier, type Barrier, isCancelled, liftBars } from "../../rules/sets/barrier.ts";
import type { Context } from "../context.ts";
import { type Committed, commitRun } from "./commit.ts";
import { readAndDecide } from "./decision.ts";
import { readBarrier, readEntries, readEntry, readRun } from "./store.ts";

interface News {
  barrier: Barrier;
  /** The parent that has just ended. Without one, all parents are read. */
  parent?: string;
}

/** Brings a run up to date with its parents, the sets around it and the clock. The caller calls `afterCommit`. */
export function review(context: Context, run: Stored<Run>, news: News): Promise<Committed<Run> | undefined> {
  return commitRun(context, run, async (draft, { now }) => {
    const { barrier } = news;
    const { resumed } = barrier;
    const mayResume = draft.endedBy === "fail-fast" && !barrier.failure && !isCancelled(draft, barrier);
    if (mayResume && resumed && resumed.at > (draft.blockedAt ?? 0)) {
      await revive(context, draft, resumed, barrier, now);
    } else {
      await reviewDraft(context, draft, news, now);
    }
  });
}

async function reviewDraft(context: Context, run: Run, { barrier, parent }: News, now: number): Promise<void> {
  // What is cancelled with its set is cancelled, although its parents did not succeed either.
  if (!isCancelled(run, barrier)) await checkParents(context, run, parent, now);
  if (!isCancelled(run, barrier)) await checkCondition(context, run, now);
  applyBarrier(run, barrier, now);
}

/** Once a run's parents are cleared: passes a skip on, or decides its `when` and its values. */
async function checkCondition(context: Context, run: Run, now: number): Promise<void> {
  if (isEnded(run.status) || openAttempt(run) || run.cleared < run.after.length) return;
  if (run.bypassedParent) bypass(run, `${run.bypassedParent}, which it comes after, was skipped by a condition`, now);
  else if (isUndecided(run)) await readAndDecide(context, run, now);
}

/**
 * Gives an ended run a new generation, with its budgets as new and its attempts kept. One that would only end again is left
 * as it is, for the rerun of its failed parent to come back to, and the answer says what stood in the way. A step that
 * is now decided otherwise takes its new end.
 */
export async function revive(
  context: Context,
  run: Run,
  rerun: Rerun,
  barrier: Barrier,
  now: number,
): Promise<string | undefined> {
  const revived = await nextGeneration(context, run, rerun, barrier, now);
  const isDecidedAnew = (revived.bypassed || revived.status === "failed") && revived.reason !== run.reason;
  if (isEnded(revived.status) && !isDecidedAnew) return revived.reason;
  Object.assign(run, revived);
  return undefined;
}

/** An ended run as it would be if it were revived now, which may be ended again. */
export async function nextGeneration(
  context: Context,
  run: Run,
  rerun: Rerun,
  barrier: Barrier,
  now: number,
): Promise<Run> {
  const revived: Run = {
    ...run,
    status: "waiting",
    reason: undefined,
    endedAt: undefined,
    bypassed: undefined,
    driver: undefined,
    generation: run.generation + 1,
    spent: nothingSpent(),
  };
  liftBars(revived, barrier, rerun, now);
  if (rerun.force || rerun.fresh || isSuccess(run.status)) voidResults(revived);
  await waitAgain(context, revived);
  await reviewDraft(context, revived, { barrier }, now);
  return revived;
}

/** Has a run wait for its parents again, except for those that succeeded and have been cleaned since. It is then decided again. */
export async function waitAgain(context: Context, run: Run): Promise<void> {
  const found = await readEntries(context, run.after.slice(0, run.cleared));
  const stillThere = new Set(found.map(({ value }) => value.id));
  run.after = run.after.filter((id, index) => index >= run.cleared || stillThere.has(id));
  run.cleared = 0;
  Object.assign(run, { bypassedParent: undefined, inputs: undefined, nextLook: undefined });
}

export function waitsForParents(run: Run): boolean {
  return !isEnded(run.status) && !openAttempt(run) && (run.cleared < run.after.length || isUndecided(run));
}

/** Moves `cleared` past the parents that satisfy it, so that a wide fan-in reads each parent about twice. */
async function checkParents(context: Context, run: Run, ended: string | undefined, now: number): Promise<void> {
  if (!waitsForParents(run)) return;
  const left = run.after.slice(run.cleared);
  const known = new Map<string, Entry | undefined>();
  const read = async (ids: string[]): Promise<void> => {
    for (const id of ids) known.set(id, undefined);
    for (const { value } of await readEntries(context, ids)) known.set(value.id, value);
  };
  await read(ended === undefined ? left : [...left.slice(0, 1), ...(left.includes(ended) ? [ended] : [])]);
  for (const [offset, id] of left.entries()) {
    if (!known.has(id)) await read(left.slice(offset, 2 * offset + 1));
    if (!satisfies(known.get(id), run)) break;
    if (known.get(id)?.bypassed && !run.given.always) run.bypassedParent ??= id;
    run.cleared++;
  }
  // So that a late word of a rerun that this run has allowed for does not start it again.
  const reruns = [...known].flatMap(([id, parent]) =>
    parent?.generation && !parent.invalidating ? [[id, parent.generation]] : [],
  );
  if (reruns.length > 0) run.observed = { ...run.observed, ...Object.fromEntries(reruns) };
  const obstacle = await firstObstacle(context, run, known);
  if (obstacle) stop(run, "upstream-failed", obstacle, now);
}

/** Whether a parent's end is one that lets this run go on. */
export function hasEndedFor({ given }: Run, { status }: Entry): boolean {
  return given.always ? isEnded(status) : isSuccess(status);
}

function satisfies(parent: Entry | undefined, child: Run): boolean {
  return parent !== undefined && hasEndedFor(child, parent) && !parent.invalidating;
}

async function firstObstacle(
  context: Context,
  run: Run,
  parents: Map<string, Entry | undefined>,
): Promise<string | undefined> {
  for (const [id, parent] of parents) {
    if (parent && run.given.always) continue;
    if (parent && isFailure(parent.status)) return `${id}, which it comes after, ended as ${parent.status}`;
    if (parent || rootOf(id) === rootOf(run.id)) continue;
    // A member that is missing from a stored set has yet to be created, unless the set is being cleaned.
    const root = await readEntry(context, rootOf(id));
    if (root && !root.value.removing) continue;
    return `${id}, which it comes after, no longer exists`;
  }
  return undefined;
}

/** Reads a run afresh, reviews it, and does what follows. */
export async function reviewAgain(context: Context, id: string, toDispatch: Set<PoolId>): Promise<Run | undefined> {
  const stored = await readRun(context, id);
  const reviewed = stored && (await review(context, stored, { barrier: await readBarrier(context, id) }));
  if (reviewed && wasWritten(reviewed)) await context.afterCommit([reviewed], toDispatch);
  return reviewed?.after;
}
