import type { Context } from "../context.ts";
import { commitSet, type Edit, wasWritten } from "../runs/commit.ts";
import { followUp } from "../runs/follow-up.ts";
import { setOf } from "../runs/id.ts";
import type { Entry, Rerun, RunSet } from "../runs/run.ts";
import { END_STATUSES, isEnded, isSuccess } from "../schema/status.ts";
import type { Stored } from "../store/table.ts";
import { type Counts, countStatuses, overallStatus, readStatuses } from "./tally.ts";

export function reopen(set: RunSet): void {
  if (!isEnded(set.status)) return;
  Object.assign(set, { status: "waiting", reason: undefined, endedAt: undefined, life: set.life + 1 });
}

/** Has every member looked at again. The caller then runs `walkSet`, and the set's marker covers a crash before that. */
export function beginWalk(set: RunSet): void {
  reopen(set);
  set.cursor = 0;
  set.round++;
}

/** Ends or reopens a set to agree with its tally. `rerun` is one that has just revived a member. */
export async function syncSet(
  context: Context,
  set: string | Stored<RunSet>,
  rerun?: Rerun,
): Promise<Stored<RunSet> | undefined> {
  const agree: Edit<RunSet> = async (draft, { now }) => {
    if (rerun && rerun.number > (draft.rerun?.number ?? 0)) {
      draft.rerun = { ...rerun, spreading: true };
      if ((draft.cancelledBy ?? 0) < rerun.number) draft.cancelledBy = undefined;
    }
    if (draft.cursor !== undefined) return;
    const counts = countStatuses(await readStatuses(context, draft));
    const status = overallStatus(draft, counts);
    if (status === draft.status) return;
    reopen(draft);
    if (isEnded(status)) Object.assign(draft, { status, reason: endReason(draft, counts), endedAt: now });
  };
  const first = await commitSet(context, set, agree);
  if (!first) return undefined;
  // A member revived during that write found the set still open and left it alone, so look once more.
  const hasJustEnded = wasWritten(first) && isEnded(first.after.status);
  const last = (hasJustEnded && (await commitSet(context, first.after.id, agree))) || first;
  if (wasWritten(first) || last.after.rerun?.spreading)
    await followUp(context, [{ before: first.before, after: last.after }]);
  return last.stored;
}

function endReason(set: RunSet, counts: Counts): string | undefined {
  const bad = END_STATUSES.filter((status) => !isSuccess(status) && counts[status]);
  if (bad.length === 0) return undefined;
  const parts = bad.map((status) => `${counts[status]} ${status}`).join(", ");
  return `${parts} of ${set.total} ${set.kind === "sweep" ? "runs" : "steps"}`;
}

/** Bars a fail-fast pipeline's other steps, and gives the pipeline if it now has a walk to make. */
export async function blockPipeline(context: Context, step: Entry): Promise<Stored<RunSet> | undefined> {
  const blocked = await commitSet(context, setOf(step.id) ?? "", (pipeline, { now }) => {
    const isOld = (step.endedAt ?? 0) < (pipeline.resumed?.at ?? 0);
    if (!pipeline.failFast || pipeline.failure || isOld || isEnded(pipeline.status)) return;
    pipeline.failure = { step: step.id.slice(pipeline.id.length + 1), at: now };
    beginWalk(pipeline);
  });
  return blocked && wasWritten(blocked) ? blocked.stored : undefined;
}
