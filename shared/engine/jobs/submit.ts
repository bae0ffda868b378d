import { isDeepStrictEqual } from "node:util";
import { messageOf, Refusal } from "../../contract/errors.ts";
import { SECOND } from "../../contract/units.ts";
import type { Submitted } from "../../ports/executor.ts";
import type { Stored } from "../../ports/table.ts";
import type { Job } from "../../rules/jobs/job.ts";
import { adopt, findJob } from "../../rules/jobs/observe.ts";
import { type JobRequest, requestOf } from "../../rules/jobs/request.ts";
import { ratesOf } from "../../rules/money/rates.ts";
import { isRemote } from "../../rules/peers/remote.ts";
import { type Attempt, jobsToSubmit, openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import type { Context } from "../context.ts";
import { priceList, readPolicy } from "../money/policy.ts";
import { startRemote } from "../peers/start.ts";
import { commitRun } from "../runs/commit.ts";
import { inheritedOf } from "./meeting.ts";
import { prepareOutput } from "./output.ts";
import { terminateIfStray } from "./terminate.ts";

const SUBMIT_WINDOW_SECONDS = 180;

/** Submits the jobs that the run's attempt lacks, one by one, for as long as `driver` is its driver. */
export async function submitJobs(context: Context, start: Stored<Run>, driver: string): Promise<Run> {
  let run = start;
  for (;;) {
    const attempt = openAttempt(run.value);
    const [job] = attempt && run.value.driver?.name === driver ? jobsToSubmit(attempt) : [];
    if (!attempt || !job) return run.value;
    const inherited = attempt.inherited ?? (await inheritedOf(context, run.value, attempt));
    const next = await (isRemote(job)
      ? startRemote(context, run, job, inherited, driver)
      : submitJob(context, run, { ...attempt, inherited }, job, driver));
    if (!next) return run.value;
    run = next;
  }
}

async function submitJob(
  context: Context,
  run: Stored<Run>,
  attempt: Attempt,
  planned: Job,
  driver: string,
): Promise<Stored<Run> | undefined> {
  const { name } = planned;
  const record = async (from: Stored<Run>, edit: (job: Job, draft: Run) => void): Promise<Stored<Run> | undefined> => {
    const committed = await commitRun(context, from, (draft) => {
      const job = findJob(draft, name);
      if (job) edit(job, draft);
    });
    if (committed) await context.afterCommit([committed]);
    return committed?.stored;
  };

  let request: JobRequest;
  let send: () => Promise<Submitted>;
  let freshened: number | undefined;
  try {
    request = requestOf(context.settings, run.value, attempt, planned);
    send = await context.executor.prepare(request);
    freshened = await prepareOutput(context, run.value, attempt);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return record(run, (job) => {
      if (job.sent === planned.sent) job.refusal = `it could not be submitted: ${messageOf(error)}`;
    });
  }

  const rates = ratesOf(request, priceList(context, await readPolicy(context)));
  // Batch has no idempotent submit, so only the writer of this intent may call it, and only once.
  const window = (context.settings.submitWindowSeconds ?? SUBMIT_WINDOW_SECONDS) * SECOND;
  const intentUntil = context.clock.now() + window;
  let isOurs = false;
  const intended = await commitRun(context, run, (draft) => {
    const open = openAttempt(draft);
    const job = open && jobsToSubmit(open).find((each) => each.name === name);
    // Another try of this step may have fixed other variables meanwhile, and the job has to get those.
    const isAsFixed = isDeepStrictEqual(open?.inherited ?? attempt.inherited, attempt.inherited);
    isOurs = job !== undefined && draft.driver?.name === driver && isAsFixed;
    if (!open || !job || !isOurs) return;
    open.inherited ??= attempt.inherited;
    if (freshened !== undefined) draft.freshened = freshened;
    if (!context.settings.hostProcesses)
      open.longestTimeout = Math.min(open.longestTimeout ?? Infinity, request.launch.worker.spec.timeout);
    Object.assign(job, {
      sent: job.sent + 1,
      intentUntil,
      queue: request.placement.queue,
      spot: request.placement.spot || undefined,
      rates,
    });
  });
  if (!intended) return undefined;
  await context.afterCommit([intended]);
  // A try that lost its write may have set `isOurs`, and a run that is being cleaned gets no further try.
  if (!isOurs || !wasWritten(intended)) return intended.stored;

  const withdraw = (refusal?: string): Promise<Stored<Run> | undefined> =>
    record(intended.stored, (job) => {
      if (job.intentUntil === intentUntil) Object.assign(job, { sent: job.sent - 1, intentUntil: undefined, refusal });
    });
  // After a stall the intent may be about to be written off, and its slot given away.
  if (intended.after.status === "stopping" || context.clock.now() > intentUntil - window / 2) return withdraw();

  const submitted = await send().catch(async (error: unknown) => {
    await withdraw();
    throw error;
  });
  if ("refusal" in submitted) return withdraw(submitted.refusal);
  if ("unanswered" in submitted) {
    // The job may exist. Its first event or a look-up by name adopts it; otherwise the intent runs out.
    context.log.warn(`run ${run.value.id}: no reply to its submit: ${submitted.unanswered}`, { runId: run.value.id });
    return intended.stored;
  }
  const { id } = submitted;
  const recorded = await record(intended.stored, (job) => {
    adopt(job, id);
    if (job.intentUntil === intentUntil) job.intentUntil = undefined;
  });
  await terminateIfStray(context, recorded?.value, id);
  return recorded;
}
