import pMap from "p-map";
import { isEnded } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import type { Principal } from "../../rules/people/principal.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import { type Transition, wasWritten } from "../../rules/runs/transition.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { unmark } from "../markers.ts";
import { PARALLEL_WRITES, RUNS_PER_PAGE } from "../paging.ts";
import { auditReach } from "../people/audit.ts";
import { actAs } from "../people/users.ts";
import { commitRun } from "../runs/commit.ts";
import { createEntries } from "../runs/create.ts";
import { isRun, isSet, readBarrier, readEntries } from "../runs/store.ts";
import { type Found, matchesProject, matchesStatus, mayBeInGroup } from "../runs/traverse.ts";
import { cancelSet } from "../sets/cancel.ts";
import { expandOrContinueLater, expandSet } from "../sets/expand.ts";
import { readStatuses } from "../sets/tally.ts";
import { actFor, refusalOf } from "./actions.ts";
import { type Change, type Cursor, changes, deedOfChange } from "./change.ts";
import { removeSubmission } from "./clean.ts";
import { isFor, mayChange, rerunGuard } from "./rights.ts";
import { targetsOf } from "./targets.ts";

const MOST_NOTES = 20;
const REMEMBERED_CHANGES = 8;

/** A change as one worker has it in hand. */
interface Working {
  progress: Change;
  principal: Principal;
  /** What it has changed since it was last saved, for the audit trail. */
  reached: string[];
}

function leaveToOthers(progress: Change, runs: number): void {
  progress.othersLeft = (progress.othersLeft ?? 0) + runs;
}

function leaveAlone(progress: Change, id: string, reason: string): void {
  progress.unchanged++;
  if (progress.notes.length < MOST_NOTES) progress.notes.push({ id, reason });
}

/** Works a change off from its cursor for as long as the allowance lasts, and gives it as it then stands. */
export async function workOff(context: Context, start: Stored<Change>): Promise<Change> {
  let stored = start;
  const progress = structuredClone(start.value);
  const { author, caller } = progress;
  const working: Working = { progress, principal: { ...(await actAs(context, author)), caller }, reached: [] };
  /** False means that another worker has got further, and this one should stop. */
  const save = async (cursor: Cursor | undefined): Promise<boolean> => {
    const reached = working.reached.splice(0);
    // Retention has nobody behind it.
    if (author ?? caller) await auditReach(context, progress, working.principal, deedOfChange(progress), reached);
    const saved = await changes.write(
      context,
      stored.key,
      { ...structuredClone(progress), cursor, done: !cursor },
      stored,
    );
    stored = saved ?? stored;
    return saved !== undefined;
  };
  let page: Found[] = [];
  let unsaved = 0;
  const finishPage = async (next: Cursor | undefined): Promise<boolean> => {
    if (page.length > 0 && !context.allowance.spend(page.length)) return false;
    await changeRuns(context, working, page);
    page = [];
    unsaved = 0;
    return save(next);
  };

  for await (const target of start.value.done ? [] : targetsOf(context, start.value)) {
    const isWhole = "whole" in target;
    if (unsaved >= RUNS_PER_PAGE || (isWhole && page.length > 0)) {
      if (!(await finishPage(target.cursor)) || !context.allowance.spend()) return stored.value;
    }
    unsaved++;
    if ("run" in target) page.push(target);
    if (!isWhole) continue;
    const { whole, cursor } = target;
    const isFinished =
      progress.action.kind === "cancel" && isSet(whole)
        ? await cancelWhole(context, working, whole, cursor, save)
        : await cleanWhole(context, working, whole);
    if (!isFinished) {
      await save(cursor);
      return stored.value;
    }
  }
  if (start.value.done || (await finishPage(undefined)))
    await unmark(context, { kind: "change", id: String(progress.number) });
  return stored.value;
}

async function changeRuns(context: Context, { progress, principal, reached }: Working, page: Found[]): Promise<void> {
  const { selection, action } = progress;
  const act = actFor(context, principal, progress);
  const guard = action.kind === "rerun" ? rerunGuard(context, principal, action.force) : undefined;
  const isSelected = (run: Entry): boolean =>
    matchesStatus(run.status, selection.status) &&
    mayBeInGroup(run, selection.group) &&
    matchesProject(run, selection.project);
  // A selection by group alone means the runs that the action can apply to.
  const isNamed = selection.ids !== undefined || selection.status !== undefined;
  const transitions: Transition[] = [];
  const passedOver = new Map<string, string>();
  const count = (id: string): void => {
    progress.changed++;
    reached.push(id);
  };

  const changeRun = async ({ run, stored }: Found): Promise<void> => {
    const isMeant = isSelected(run) && isFor(action, run);
    if (!mayChange(principal, run)) return leaveToOthers(progress, Number(isMeant));
    const refusal = guard && (await refusalOf(guard(run)));
    if (refusal) return isMeant ? leaveAlone(progress, run.id, refusal) : undefined;
    if (!stored) {
      const barrier = await readBarrier(context, run.id);
      // A member that is missing has yet to be created, or has just been cleaned.
      if (barrier.removing) return;
      await context.afterCommit(await createEntries(context, [run], barrier));
    }
    let answer: string | null | undefined = null;
    const committed = await commitRun(context, stored ?? run.id, async (draft, { now }) => {
      answer = undefined;
      if (hasTaken(draft, progress)) return;
      answer = isSelected(draft) ? await act(draft, now) : null;
      if (answer === undefined) draft.changes = [...(draft.changes ?? []), progress.number].slice(-REMEMBERED_CHANGES);
    });
    if (committed && wasWritten(committed)) transitions.push(committed);
    if (answer === undefined && !(committed && hasTaken(committed.after, progress))) answer = "it is being cleaned";
    if (answer === undefined) count(run.id);
    else if (answer !== null && isNamed) passedOver.set(run.id, answer);
  };
  // A rerun has to find a run's parents revived already.
  const isOrdered = action.kind === "rerun" && page.some(({ run }) => run.after.length > 0);
  const wanted = page.filter(({ run }) => action.kind === "rerun" || isSelected(run));
  await pMap(wanted, changeRun, { concurrency: isOrdered ? 1 : PARALLEL_WRITES });
  await context.afterCommit(transitions);

  if (action.kind === "rerun") {
    const roots = transitions.flatMap(({ after }) => (after.path.length > 0 ? [rootOf(after.id)] : []));
    for (const resumed of (await readEntries(context, roots)).filter(isSet)) {
      if (resumed.value.cursor !== undefined) await expandOrContinueLater(context, resumed);
    }
  }
  // A run below a sweep is revived only after the commit.
  for (const { value } of isOrdered ? (await readEntries(context, [...passedOver.keys()])).filter(isRun) : []) {
    if (hasTaken(value, progress) && passedOver.delete(value.id)) count(value.id);
  }
  for (const [id, reason] of passedOver) leaveAlone(progress, id, reason);
}

/** A rerun may also have reached it through a parent. */
function hasTaken(run: Run, { number }: Change): boolean {
  return run.rerun?.number === number || (run.changes?.includes(number) ?? false);
}

async function cancelWhole(
  context: Context,
  { progress, principal, reached }: Working,
  set: Stored<RunSet>,
  cursor: Cursor,
  save: (cursor: Cursor) => Promise<boolean>,
): Promise<boolean> {
  const live = cursor.barred ? 0 : (await readStatuses(context, set.value)).filter((status) => !isEnded(status)).length;
  if (!cursor.barred && !mayChange(principal, set.value)) {
    leaveToOthers(progress, live);
    return true;
  }
  const cancelled = await cancelSet(context, set, progress.number, principal.user ?? principal.caller);
  if (!cursor.barred) {
    progress.changed += live;
    if (live === 0) leaveAlone(progress, set.value.id, `it has already ended as ${set.value.status}`);
    else reached.push(set.value.id);
    cursor.barred = true;
    if (!(await save(cursor))) return false;
  }
  return !cancelled || expandSet(context, cancelled);
}

async function cleanWhole(
  context: Context,
  { progress, principal, reached }: Working,
  submission: Stored<Entry>,
): Promise<boolean> {
  const { action, selection } = progress;
  const entry = submission.value;
  if (
    action.kind !== "clean" ||
    !matchesStatus(entry.status, selection.status) ||
    !matchesProject(entry, selection.project)
  )
    return true;
  const isDue = isEnded(entry.status) && (entry.endedAt ?? 0) <= action.endedBefore;
  if (!isDue && !selection.ids) return true;
  const runs = entry.kind === "run" ? 1 : entry.total;
  if (!mayChange(principal, entry)) {
    leaveToOthers(progress, runs);
    return true;
  }
  if (!context.allowance.spend()) return false;

  const tooSoon = isEnded(entry.status) ? "it ended too recently" : "it has not ended";
  const result = isDue ? await removeSubmission(context, submission, action.expire ?? false) : { kept: tooSoon };
  if (result === "removed") {
    progress.changed += runs;
    reached.push(entry.id);
  } else if (result !== "unfinished") leaveAlone(progress, entry.id, result.kept);
  return result !== "unfinished";
}
