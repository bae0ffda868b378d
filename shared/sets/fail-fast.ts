import type { Context } from "../context.ts";
import { commitSet, wasWritten } from "../runs/commit.ts";
import type { Entry } from "../runs/entry.ts";
import { setOf } from "../runs/id.ts";
import { readEntry } from "../runs/store.ts";
import { runsOf } from "../runs/traverse.ts";
import { isEnded, isFailure, isSuccess } from "../schema/status.ts";
import type { Stored } from "../store/table.ts";
import type { RunSet } from "./set.ts";
import { beginWalk, reopen } from "./sync.ts";

/** As opposed to being ended by a parent or by its set. */
export function hasFailedItself(step: Entry): boolean {
  return isFailure(step.status) && step.status !== "upstream-failed" && !(step.kind === "run" && step.endedBy);
}

/** Bars a fail-fast pipeline's other steps, and gives the pipeline if it now has a walk to make. */
export async function blockPipeline(context: Context, step: Entry): Promise<Stored<RunSet> | undefined> {
  const blocked = await commitSet(context, setOf(step.id) ?? "", async (pipeline, { now }) => {
    const resumedAt = pipeline.resumed?.at ?? 0;
    if (!pipeline.failFast || pipeline.failure || (step.endedAt ?? 0) < resumedAt || isEnded(pipeline.status)) return;
    if ((await readEntry(context, step.id))?.value.life !== step.life || (await wasOnlyBlocked(context, step))) return;
    pipeline.failure = { step: step.id.slice(pipeline.id.length + 1), at: Math.max(now, resumedAt) };
    beginWalk(pipeline);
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

/** Lifts the bar. The walk that this begins revives the steps that it blocked. */
export function resume(pipeline: RunSet, rerunNumber: number, now: number): void {
  const { failure, resumed } = pipeline;
  const at = Math.max(now, (failure?.at ?? 0) + 1);
  pipeline.resumed = { number: Math.max(rerunNumber, resumed?.number ?? 0), force: false, at };
  pipeline.failure = undefined;
  if (!failure || isSuccess(pipeline.status)) return;
  reopen(pipeline);
  beginWalk(pipeline);
}

/** A step that runs again blocks nothing, however it was revived. */
export async function liftPastFailure(context: Context, set: RunSet, revived: Entry[], now: number): Promise<void> {
  const culprit = revived.find(({ id }) => set.failure && id === `${set.id}.${set.failure.step}`);
  const step = culprit && (await readEntry(context, culprit.id))?.value;
  if (step && !hasFailedItself(step)) resume(set, step.rerun?.number ?? 0, now);
}
