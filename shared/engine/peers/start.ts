import { PeerExecutor } from "../../ports/peers/executor.ts";
import type { Stored } from "../../ports/table.ts";
import { applyPull } from "../../rules/peers/answers.ts";
import { isRemote, markStarted, type RemoteJob } from "../../rules/peers/remote.ts";
import { jobsToSubmit, openAttempt, type Run, specOf } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import type { Inherited } from "../../rules/spec/launch.ts";
import type { Context } from "../context.ts";
import { commitRun } from "../runs/commit.ts";

/** Starts a reserved job. The intent comes first, and from then on each pull repeats the start until it is confirmed. */
export async function startRemote(
  context: Context,
  run: Stored<Run>,
  { name, remote }: RemoteJob,
  inherited: Inherited,
  driver: string,
): Promise<Stored<Run> | undefined> {
  const intended = await commitRun(context, run, (draft) => {
    const attempt = openAttempt(draft);
    const job = attempt && jobsToSubmit(attempt).find((each) => each.name === name);
    if (!attempt || !job || !isRemote(job) || draft.driver?.name !== driver) return;
    attempt.inherited ??= inherited;
    attempt.longestTimeout ??= specOf(draft).timeout;
    markStarted(draft, job);
  });
  if (!intended) return undefined;
  await context.afterCommit([intended]);
  const attempt = openAttempt(intended.after);
  const isMarked = attempt?.jobs.some((job) => job.name === name && job.sent > 0);
  if (!wasWritten(intended) || !isMarked || attempt?.verdict) return intended.stored;

  const at = context.clock.now();
  const answer = await (await PeerExecutor.open(context, remote.peer)).start(name, attempt?.inherited?.parties ?? {});
  const pull = { at, answers: new Map([[name, answer]]), dropped: [] };
  const recorded = await commitRun(context, intended.stored, (draft, moment) => applyPull(draft, pull, moment));
  if (recorded) await context.afterCommit([recorded]);
  return recorded?.stored;
}
