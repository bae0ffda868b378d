import { httpStatusOf, isNamed, messageOf, Refusal } from "../../contract/errors.ts";
import { SECOND } from "../../contract/units.ts";
import type { Stored } from "../../ports/table.ts";
import type { Job } from "../../rules/jobs/job.ts";
import { adopt, findJob } from "../../rules/jobs/observe.ts";
import { type Attempt, jobsToSubmit, openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import type { Context } from "../context.ts";
import { readInherited } from "../groups/store.ts";
import { commitRun } from "../runs/commit.ts";
import { forgetDefinition } from "./definition.ts";
import { type Prepared, prepareJob } from "./request.ts";
import { terminateIfStray } from "./terminate.ts";

const SUBMIT_WINDOW_SECONDS = 180;

/** Submits the jobs that the run's attempt lacks, one by one, for as long as `driver` is its driver. */
export async function submitJobs(context: Context, start: Stored<Run>, driver: string): Promise<Run> {
  let run = start;
  for (;;) {
    const attempt = openAttempt(run.value);
    const [job] = attempt && run.value.driver?.name === driver ? jobsToSubmit(attempt) : [];
    if (!attempt || !job) return run.value;
    const inherited = attempt.inherited ?? (await readInherited(context, attempt.group, attempt.slots));
    const next = await submitJob(context, run, { ...attempt, inherited }, job, driver);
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

  let prepared: Prepared;
  try {
    prepared = await prepareJob(context, run.value, attempt, planned);
  } catch (error) {
    if (!(error instanceof Refusal) && !isRefusedByBatch(error)) throw error;
    return record(run, (job) => {
      if (job.sent === planned.sent) job.refusal = `it could not be submitted: ${messageOf(error)}`;
    });
  }

  // Batch has no idempotent submit, so only the writer of this intent may call it, and only once.
  const window = (context.settings.submitWindowSeconds ?? SUBMIT_WINDOW_SECONDS) * SECOND;
  const intentUntil = context.clock.now() + window;
  let isOurs = false;
  const intended = await commitRun(context, run, (draft) => {
    const open = openAttempt(draft);
    const job = open && jobsToSubmit(open).find((each) => each.name === name);
    isOurs = job !== undefined && draft.driver?.name === driver;
    if (!open || !job || !isOurs) return;
    open.inherited ??= attempt.inherited;
    Object.assign(job, {
      sent: job.sent + 1,
      intentUntil,
      queue: prepared.request.jobQueue,
      spot: prepared.spot || undefined,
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

  let jobId: string | undefined;
  try {
    ({ jobId } = await context.batch.submitJob(prepared.request));
  } catch (error) {
    if (isThrottled(error) || (isRefusedByBatch(error) && isStaleDefinition(context, prepared, error))) {
      await withdraw();
      throw error;
    }
    if (isRefusedByBatch(error)) return withdraw(`Batch refused it: ${messageOf(error)}`);
    // The job may exist. Its first event or a poll by name adopts it; otherwise the intent runs out.
    context.log.warn(`run ${run.value.id}: no reply to its submit: ${messageOf(error)}`, { runId: run.value.id });
  }
  if (jobId === undefined) return intended.stored;

  const id = jobId;
  const recorded = await record(intended.stored, (job) => {
    adopt(job, id);
    if (job.intentUntil === intentUntil) job.intentUntil = undefined;
  });
  await terminateIfStray(context, recorded?.value, id);
  return recorded;
}

function isThrottled(error: unknown): boolean {
  return httpStatusOf(error) === 429 || isNamed(error, "TooManyRequestsException", "ThrottlingException");
}

/** Batch answered, and the answer was no: there is no job, and asking again would not help. */
function isRefusedByBatch(error: unknown): boolean {
  return isNamed(error, "ClientException", "AccessDeniedException") && !isThrottled(error);
}

function isStaleDefinition(context: Context, { request }: Prepared, error: unknown): boolean {
  const isMissing = /job ?definition.*(not found|does not exist|not in ACTIVE)/i.test(messageOf(error));
  return isMissing && forgetDefinition(context, request.jobDefinition ?? "");
}
