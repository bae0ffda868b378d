import { jobNamePrefix } from "../../contract/protocol.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { formatDuration, SECOND } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import { isLive, type Job, type Outcome, outcomeOf } from "../jobs/job.ts";
import { type EffectiveSpec, workersOf } from "../spec/effective.ts";
import { combineStatuses } from "./combine.ts";
import { idInName } from "./id.ts";
import { type Attempt, type Claim, type Moment, type Run, specOf, startOf } from "./run.ts";

/** What a queued run asks of the ledgers. */
export function claimOf(run: Run): Claim {
  const setLimits = Object.fromEntries(run.setLimits.map((limit) => [limit, 1]));
  return { ticket: run.ticket, group: specOf(run).group, limits: { ...run.given.limits, ...setLimits } };
}

export function nextAttemptNumber(run: Run): number {
  return run.archived + run.attempts.length + 1;
}

/** Begins an attempt in the slots that a queued run was granted. */
export function beginAttempt(run: Run, slots: number[], moment: Moment): void {
  const workers = workersOf(run.given, run.defaults);
  const gpus = workers.reduce((sum, { spec }) => sum + spec.gpus * (spec.nodes ?? 1), 0);
  const number = nextAttemptNumber(run);
  const attempt: Attempt = { ...claimOf(run), number, slots, gpus, grantedAt: moment.now, jobs: [] };
  const free = [...slots];
  for (const { party, rank, optional, spec } of workers) {
    addJob(run, attempt, { party, rank, optional: optional || undefined, slots: free.splice(0, spec.slots) }, moment);
  }
  run.attempts.push(attempt);
}

type Role = Pick<Job, "party" | "rank" | "optional" | "slots">;

function addJob(run: Run, attempt: Attempt, { party, rank, optional, slots }: Role, moment: Moment): void {
  // A stack that is destroyed and deployed again counts from 1 again, while Batch remembers the old jobs.
  const hash = hashOf([moment.deployment, run.id, run.createdAt, attempt.number, attempt.jobs.length], 16);
  const name = `${jobNamePrefix(moment.deployment)}${idInName(run.id)}-a${attempt.number}-${hash}`;
  attempt.jobs.push({ name, party, rank, optional, slots, readyAt: moment.now, sent: 0, copies: [] });
}

/** When the attempt runs out of time: for running, once a job has started, and for starting before that. */
export function attemptDeadline(run: Run, attempt: Attempt, spec: EffectiveSpec): number | undefined {
  const startedAt = startOf(attempt);
  return startedAt === undefined ? startDeadline(run, spec) : startedAt + spec.timeout * SECOND;
}

export function startDeadline(run: Run, { maxWait }: EffectiveSpec): number | undefined {
  return maxWait === undefined || run.queuedAt === undefined ? undefined : run.queuedAt + maxWait * SECOND;
}

export function waitedTooLong(spec: EffectiveSpec): string {
  return `it did not start within its max-wait of ${formatDuration(spec.maxWait ?? 0)}`;
}

/** Brings an open attempt up to date with its jobs and the clock. It ends only when none of its jobs is live. */
export function judgeAttempt(run: Run, attempt: Attempt, moment: Moment): void {
  const spec = specOf(run);
  if (!attempt.verdict && !run.afterStop) replaceLostWorkers(run, attempt, spec, moment);
  attempt.verdict ??= stopVerdict(run) ?? jobsVerdict(attempt) ?? clockVerdict(run, attempt, spec, moment.now);
  if (!attempt.verdict || attempt.jobs.some(isLive)) return;
  attempt.verdict = inHindsight(run, attempt, attempt.verdict, spec);
  attempt.endedAt = moment.now;
}

function currentJobs(attempt: Attempt): Job[] {
  return attempt.jobs.filter((job) => !job.replaced);
}

export function countLostHost(run: Run, jobs: Job[]): void {
  run.spent.lostHosts++;
  if (jobs.some((job) => job.spot)) run.spent.interruptions++;
}

function replaceLostWorkers(run: Run, attempt: Attempt, spec: EffectiveSpec, moment: Moment): void {
  const jobs = currentJobs(attempt);
  if (jobs.length === 1 || spec.restartOnWorkerRestart) return;
  // A replacement is no use to an attempt that is over for another reason.
  if (jobsVerdict(attempt, (outcome) => outcome.cause !== "lost-host")) return;
  for (const job of jobs) {
    if (outcomeOf(job)?.cause !== "lost-host" || run.spent.lostHosts >= spec.lostHostRetries) continue;
    job.replaced = true;
    countLostHost(run, [job]);
    addJob(run, attempt, job, moment);
  }
}

function stopVerdict({ afterStop }: Run): Outcome | undefined {
  if (afterStop === "restart") return { status: "cancelled", reason: "it was stopped for a rerun" };
  return afterStop && { status: afterStop.status === "failed" ? "failed" : "cancelled", reason: afterStop.reason };
}

/** Outcomes that do not count are taken as still running. */
function jobsVerdict(attempt: Attempt, counts: (outcome: Outcome) => boolean = () => true): Outcome | undefined {
  const parties = currentJobs(attempt).map((job) => {
    const ended = outcomeOf(job);
    const outcome = ended && counts(ended) ? ended : undefined;
    return { job, outcome, optional: job.optional, status: outcome?.status ?? ("running" as const) };
  });
  const status = combineStatuses(parties);
  if (!isEnded(status)) return undefined;
  const deciding = parties.filter((party) => party.status === status);
  // A worker that loses its host usually takes its peers down with errors of their own.
  const { job, outcome } = deciding.find((party) => party.outcome?.cause === "lost-host") ?? deciding[0] ?? {};
  if (job?.party === undefined || outcome?.reason === undefined) return outcome;
  return { ...outcome, reason: `party ${job.party}${job.rank > 0 ? ` (rank ${job.rank})` : ""}: ${outcome.reason}` };
}

function clockVerdict(run: Run, attempt: Attempt, spec: EffectiveSpec, now: number): Outcome | undefined {
  const deadline = attemptDeadline(run, attempt, spec);
  if (deadline === undefined || now < deadline) return undefined;
  if (startOf(attempt) === undefined) return { status: "timed-out", cause: "max-wait", reason: waitedTooLong(spec) };
  return { status: "timed-out", reason: `it ran past its timeout of ${formatDuration(spec.timeout)}` };
}

/** The verdict was taken on the events that had arrived. With all of them in, it may turn out to have been wrong. */
function inHindsight(run: Run, attempt: Attempt, verdict: Outcome, spec: EffectiveSpec): Outcome {
  const own = jobsVerdict(attempt, (outcome) => outcome.status !== "cancelled");
  const deadline = attemptDeadline(run, attempt, spec) ?? 0;
  const endedInTime = attempt.jobs.every(({ copies }) => (copies[0]?.endedAt ?? Number.POSITIVE_INFINITY) < deadline);
  if (own && verdict.status === "timed-out" && endedInTime) return own;
  if (own?.cause === "lost-host" && verdict.status === "failed" && !run.afterStop) return own;
  const onlyJob = attempt.jobs.length === 1 ? attempt.jobs[0] : undefined;
  return { ...verdict, exitCode: verdict.exitCode ?? (onlyJob && outcomeOf(onlyJob)?.exitCode) };
}
