import pMap from "p-map";
import { isEnded } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import { type Transition, wasWritten } from "../../rules/runs/transition.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { unmark } from "../markers.ts";
import { PARALLEL_WRITES, RUNS_PER_PAGE } from "../paging.ts";
import { commitRun } from "../runs/commit.ts";
import { createEntries } from "../runs/create.ts";
import { isRun, isSet, readBarrier, readEntries } from "../runs/store.ts";
import { type Found, matchesStatus, mayBeInGroup } from "../runs/traverse.ts";
import { cancelSet } from "../sets/cancel.ts";
import { expandOrContinueLater, expandSet } from "../sets/expand.ts";
import { readStatuses } from "../sets/tally.ts";
import { actFor } from "./actions.ts";
import { type Change, type Cursor, changes } from "./change.ts";
import { removeSubmission } from "./clean.ts";
import { targetsOf } from "./targets.ts";

const MOST_NOTES = 20;
const REMEMBERED_CHANGES = 8;

function leaveAlone(progress: Change, id: string, reason: string): void {
  progress.unchanged++;
  if (progress.notes.length < MOST_NOTES) progress.notes.push({ id, reason });
}

/** Works a change off from its cursor for as long as the allowance lasts, and gives it as it then stands. */
export async function workOff(context: Context, start: Stored<Change>): Promise<Change> {
  let stored = start;
  const progress = structuredClone(start.value);
  /** False means that another worker has got further, and this one should stop. */
  const save = async (cursor: Cursor | undefined): Promise<boolean> => {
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
    await changeRuns(context, progress, page);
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
        ? await cancelWhole(context, progress, whole, cursor, save)
        : await cleanWhole(context, progress, whole);
    if (!isFinished) {
      await save(cursor);
      return stored.value;
    }
  }
  if (start.value.done || (await finishPage(undefined)))
    await unmark(context, { kind: "change", id: String(progress.number) });
  return stored.value;
}

async function changeRuns(context: Context, progress: Change, page: Found[]): Promise<void> {
  const { selection, action } = progress;
  const act = actFor(context, progress);
  const isSelected = (run: Entry): boolean =>
    matchesStatus(run.status, selection.status) && mayBeInGroup(run, selection.group);
  // A selection by group alone means the runs that the action can apply to.
  const isNamed = selection.ids !== undefined || selection.status !== undefined;
  const transitions: Transition[] = [];
  const passedOver = new Map<string, string>();

  const changeRun = async ({ run, stored }: Found): Promise<void> => {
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
    if (answer === undefined) progress.changed++;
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
    if (hasTaken(value, progress) && passedOver.delete(value.id)) progress.changed++;
  }
  for (const [id, reason] of passedOver) leaveAlone(progress, id, reason);
}

/** A rerun may also have reached it through a parent. */
function hasTaken(run: Run, { number }: Change): boolean {
  return run.rerun?.number === number || (run.changes?.includes(number) ?? false);
}

async function cancelWhole(
  context: Context,
  progress: Change,
  set: Stored<RunSet>,
  cursor: Cursor,
  save: (cursor: Cursor) => Promise<boolean>,
): Promise<boolean> {
  const live = cursor.barred ? 0 : (await readStatuses(context, set.value)).filter((status) => !isEnded(status)).length;
  const cancelled = await cancelSet(context, set, progress.number);
  if (!cursor.barred) {
    progress.changed += live;
    if (live === 0) leaveAlone(progress, set.value.id, `it has already ended as ${set.value.status}`);
    cursor.barred = true;
    if (!(await save(cursor))) return false;
  }
  return !cancelled || expandSet(context, cancelled);
}

async function cleanWhole(context: Context, progress: Change, submission: Stored<Entry>): Promise<boolean> {
  const { action, selection } = progress;
  const entry = submission.value;
  if (action.kind !== "clean" || !matchesStatus(entry.status, selection.status)) return true;
  const isDue = isEnded(entry.status) && (entry.endedAt ?? 0) <= action.endedBefore;
  if (!isDue && !selection.ids) return true;
  if (!context.allowance.spend()) return false;

  const tooSoon = isEnded(entry.status) ? "it ended too recently" : "it has not ended";
  const result = isDue ? await removeSubmission(context, submission, action.expire ?? false) : { kept: tooSoon };
  if (result === "removed") progress.changed += entry.kind === "run" ? 1 : entry.total;
  else if (result !== "unfinished") leaveAlone(progress, entry.id, result.kept);
  return result !== "unfinished";
}
