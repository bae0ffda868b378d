import type { Context } from "../context.ts";
import { commitSet, wasWritten } from "../runs/commit.ts";
import type { Entry, Rerun } from "../runs/entry.ts";
import { followUp } from "../runs/follow-up.ts";
import { END_STATUSES, isEnded, isSuccess } from "../schema/status.ts";
import { liftPastFailure } from "./fail-fast.ts";
import type { RunSet } from "./set.ts";
import { type Counts, countStatuses, overallStatus, readStatuses } from "./tally.ts";
import { walkOrHandOver } from "./walk.ts";

export function reopen(set: RunSet): void {
  if (!isEnded(set.status)) return;
  Object.assign(set, { status: "waiting", reason: undefined, endedAt: undefined, life: set.life + 1 });
}

/** Has every member looked at again. The caller then runs `walkSet`, and a marker covers a crash before that. */
export function beginWalk(set: RunSet): void {
  set.cursor = 0;
  set.round++;
}

/** Ends or reopens a set to agree with its tally. `revived` are members that have just begun a new life. */
export async function syncSet(context: Context, id: string, revived: Entry[] = []): Promise<void> {
  const synced = await commitSet(context, id, async (set, { now }) => {
    for (const { rerun } of revived) noteRerun(set, rerun);
    // Always a write, which stops anyone who is about to end or block the set on older news.
    if (revived.length > 0) set.version++;
    await liftPastFailure(context, set, revived, now);
    if (set.cursor !== undefined) {
      if (revived.length > 0) reopen(set);
      return;
    }
    const counts = countStatuses(await readStatuses(context, set));
    const status = overallStatus(set, counts);
    if (status === set.status) return;
    reopen(set);
    if (isEnded(status)) Object.assign(set, { status, reason: endReason(set, counts), endedAt: now });
  });
  if (!synced || !(wasWritten(synced) || synced.after.spreading)) return;
  await followUp(context, [synced]);
  if (synced.after.round > synced.before.round) await walkOrHandOver(context, synced.stored);
}

function noteRerun(set: RunSet, rerun: Rerun | undefined): void {
  if (!rerun || rerun.number <= (set.rerun?.number ?? 0)) return;
  set.rerun = rerun;
  if ((set.cancelledBy ?? 0) < rerun.number) set.cancelledBy = undefined;
}

function endReason(set: RunSet, counts: Counts): string | undefined {
  const bad = END_STATUSES.filter((status) => !isSuccess(status) && counts[status]);
  if (bad.length === 0) return undefined;
  const parts = bad.map((status) => `${counts[status]} ${status}`).join(", ");
  return `${parts} of ${set.total} ${set.kind === "sweep" ? "runs" : "steps"}`;
}
