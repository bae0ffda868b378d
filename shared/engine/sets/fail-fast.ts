import { isEnded } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import { type Entry, hasFailedItself } from "../../rules/runs/entry.ts";
import { setOf } from "../../rules/runs/id.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { beginResync, type RunSet, resume } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { commitSet } from "../runs/commit.ts";
import { readEntry } from "../runs/store.ts";
import { runsOf } from "../runs/traverse.ts";

/** Bars a fail-fast pipeline's other steps, and gives the pipeline if it now has a resync to make. */
export async function blockPipeline(context: Context, step: Entry): Promise<Stored<RunSet> | undefined> {
  const blocked = await commitSet(context, setOf(step.id) ?? "", async (pipeline, { now }) => {
    const resumedAt = pipeline.resumed?.at ?? 0;
    if (!pipeline.failFast || pipeline.failure || (step.endedAt ?? 0) < resumedAt || isEnded(pipeline.status)) return;
    if (
      (await readEntry(context, step.id))?.value.generation !== step.generation ||
      (await wasOnlyBlocked(context, step))
    )
      return;
    pipeline.failure = { step: step.id.slice(pipeline.id.length + 1), at: Math.max(now, resumedAt) };
    beginResync(pipeline);
  });
  return blocked && wasWritten(blocked) ? blocked.stored : undefined;
}

/** A sweep whose runs were ended by an earlier failure is no failure of its own. */
async function wasOnlyBlocked(context: Context, step: Entry): Promise<boolean> {
  if (step.kind === "run" || step.status !== "cancelled") return false;
  for await (const { run } of runsOf(context, step, { status: ["cancelled"] })) {
    if (run.status === "cancelled" && run.endedBy !== "fail-fast") return false;
  }
  return true;
}

/** A step that runs again blocks nothing, however it was revived. */
export async function liftPastFailure(context: Context, set: RunSet, revived: Entry[], now: number): Promise<void> {
  const culprit = revived.find(({ id }) => set.failure && id === `${set.id}.${set.failure.step}`);
  const step = culprit && (await readEntry(context, culprit.id))?.value;
  if (step && !hasFailedItself(step)) resume(set, step.rerun?.number ?? 0, now);
}
