import { Refusal } from "../../contract/errors.ts";
import { jobNamePrefix } from "../../contract/protocol.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { counted, formatDuration, SECOND } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import { isLive, type Job, type Outcome, outcomeOf } from "../jobs/job.ts";
import { isAway, newRemoteJob, waitsOnlyForSilentPeer } from "../peers/remote.ts";
import type { Seat } from "../scheduling/snapshot.ts";
import { type EffectiveSpec, gpusNeeded, workersOf } from "../spec/effective.ts";
import { combineStatuses } from "./combine.ts";
import { idInName } from "./id.ts";
import { type Attempt, type Claim, type Moment, openAttempt, type Run, specOf, startOf } from "./run.ts";

/** What a queued run asks of the ledgers. */
export function claimOf(run: Run): Claim {
  const setLimits = Object.fromEntries(run.setLimits.map((limit) => [limit, 1]));
  return { ticket: run.ticket, group: specOf(run).group, limits: { ...run.given.limits, ...setLimits } };
}

export function nextAttemptNumber(run: Run): number {
  return run.archived + run.attempts.length + 1;
}

export function noSuchAttempt(run: Run, number: number): Refusal {
  const made = counted(nextAttemptNumber(run) - 1, "attempt");
  return new Refusal(`attempt: run ${run.id} has had ${made}, so there is no attempt ${number}`, "not-found");
}

/** Begins an attempt in the seat that a queued run was granted. */
export function beginAttempt(run: Run, { slots, cards = [] }: Seat, moment: Moment): void {
  const workers = workersOf(run.given, run.defaults);
  const gpus = gpusNeeded(workers);
  const number = nextAttemptNumber(run);
  const record = { memorySteps: run.spent.memorySteps || undefined };
  const { project } = run.given;
  const attempt: Attempt = { ...claimOf(run), number, slots, gpus, grantedAt: moment.now, project, record, jobs: [] };
  attempt.inputs = run.inputs;
  const free = [...slots];
  const ownCards = [...cards];
  for (const { party, rank, optional, spec, at } of workers) {
    if (at !== undefined) {
      const gathered = run.gathering?.jobs.find((job) => job.party === party);
      attempt.jobs.push(gathered ?? newRemoteJob(run, { party, optional }, at, moment));
      continue;
    }
    const own = ownCards.shift();
    const seat = { slots: free.splice(0, spec.slots), cards: own?.length ? own : undefined };
    addJob(run, attempt, { party, rank, optional: optional || undefined, ...seat }, moment);
  }
  run.gathering = undefined;
  run.attempts.push(attempt);
}

type Role = Pick<Job, "party" | "rank" | "optional" | "slots" | "cards">;

function addJob(run: Run, attempt: Attempt, { party, rank, optional, slots, cards }: Role, moment: Moment): void {
  // A stack that is destroyed and deployed again counts from 1 again, while Batch remembers the old jobs.
  const hash = hashOf([moment.deployment, run.id, run.createdAt, attempt.number, attempt.jobs.length], 16);
  const name = `${jobNamePrefix(moment.deployment)}${idInName(run.id)}-a${attempt.number}-${hash}`;
  attempt.jobs.push({ name, party, rank, optional, slots, cards, readyAt: moment.now, sent: 0, copies: [] });
}

function timeoutOf(attempt: Attempt, spec: EffectiveSpec): number | undefined {
  const startedAt = startOf(attempt);
  return startedAt === undefined || isAway(attempt) ? undefined : startedAt + spec.timeout * SECOND;
}

/** Whether every required party has had all of its workers started. One that replaces another does not count anew. */
function isUnderWay({ jobs }: Attempt): boolean {
  const started = jobs.filter((job) => job.copies[0]?.startedAt !== undefined);
  return jobs.every(
    (job) => job.optional || started.some(({ party, rank }) => party === job.party && rank === job.rank),
  );
}

/** When the attempt runs out of time: for running, once a job has started, and for starting until all have. */
export function attemptDeadline(run: Run, attempt: Attempt, spec: EffectiveSpec): number | undefined {
  const deadlines = [timeoutOf(attempt, spec), isUnderWay(attempt) ? undefined : startDeadline(run, spec)].filter(
    (each) => each !== undefined,
  );
  return deadlines.length > 0 ? Math.min(...deadlines) : undefined;
}

/** When a running attempt will have been silent for too long, unless it has written something since it was last seen to. */
export function stallDeadline(run: Run): number | undefined {
  const { stallTimeout } = run.given;
  const attempt = openAttempt(run);
  if (stallTimeout === undefined || !attempt || attempt.verdict) return undefined;
  const live = currentJobs(attempt).filter((job) => !job.optional && !job.remote && !outcomeOf(job));
  // While a worker waits for its host, the others may well be silent.
  if (live.length === 0 || live.some((job) => job.copies[0]?.startedAt === undefined)) return undefined;
  return Math.max(attempt.outputAt ?? 0, ...live.map((job) => job.copies[0]?.startedAt ?? 0)) + stallTimeout * SECOND;
}

/** Stops the open attempt so that the run queues again, unless it is stopping already. Says whether it did. */
export function requeue(run: Run, why: NonNullable<Attempt["requeue"]>): boolean {
  const attempt = openAttempt(run);
  if (!attempt || attempt.verdict) return false;
  attempt.requeue = why;
  return true;
}

export function startDeadline(run: Run, { maxWait }: EffectiveSpec): number | undefined {
  if (maxWait === undefined || run.queuedAt === undefined || run.isRequeued) return undefined;
  return run.queuedAt + maxWait * SECOND;
}

export function waitedTooLong(spec: EffectiveSpec): string {
  return `it did not start within its max-wait of ${formatDuration(spec.maxWait ?? 0)}`;
}

/** Brings an open attempt up to date with its jobs and the clock. It ends only when none of its jobs is live. */
export function judgeAttempt(run: Run, attempt: Attempt, moment: Moment): void {
  const spec = specOf(run);
  if (!attempt.verdict && !run.afterStop && !attempt.requeue && !attempt.pruned)
    replaceLostWorkers(run, attempt, spec, moment);
  attempt.verdict ??=
    stopVerdict(run) ??
    jobsVerdict(attempt) ??
    pruneVerdict(attempt) ??
    requeueVerdict(attempt) ??
    clockVerdict(run, attempt, spec, moment.now);
  if (waitsOnlyForSilentPeer(attempt)) attempt.isVacated = true;
  if (!attempt.verdict || attempt.jobs.some(isLive)) return;
  attempt.verdict = inHindsight(run, attempt, attempt.verdict, spec);
  attempt.endedAt = moment.now;
}

function currentJobs(attempt: Attempt): Job[] {
  return attempt.jobs.filter((job) => !job.replaced);
}

export function countLostHost(run: Run, jobs: Job[], { neverStarted }: Outcome): void {
  run.spent.lostHosts++;
  if (!neverStarted && jobs.some((job) => job.spot)) run.spent.interruptions++;
}

function replaceLostWorkers(run: Run, attempt: Attempt, spec: EffectiveSpec, moment: Moment): void {
  const jobs = currentJobs(attempt);
  if (jobs.length === 1 || spec.restartOnWorkerRestart) return;
  // Parties at peers start together or not at all.
  if (jobs.some((job) => job.remote && outcomeOf(job)?.neverStarted && !job.optional)) return;
  // A replacement is no use to an attempt that is over for another reason.
  if (jobsVerdict(attempt, (outcome) => outcome.cause !== "lost-host")) return;
  for (const job of jobs) {
    const outcome = outcomeOf(job);
    if (outcome?.cause !== "lost-host" || run.spent.lostHosts >= spec.lostHostRetries) continue;
    job.replaced = true;
    countLostHost(run, [job], outcome);
    if (job.remote) attempt.jobs.push(newRemoteJob(run, job, job.remote.peer, moment));
    else addJob(run, attempt, job, moment);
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
  const endOf = ({ copies }: Job): number => copies[0]?.endedAt ?? Number.MAX_SAFE_INTEGER;
  const deciding = parties.filter((party) => party.status === status).sort((a, b) => endOf(a.job) - endOf(b.job));
  // A worker that loses its host usually takes its peers down with errors of their own.
  const { job, outcome } = deciding.find((party) => party.outcome?.cause === "lost-host") ?? deciding[0] ?? {};
  if (job?.party === undefined || outcome?.reason === undefined) return outcome;
  const { party, rank } = job;
  return { ...outcome, party, rank, reason: `party ${party}${rank > 0 ? ` (rank ${rank})` : ""}: ${outcome.reason}` };
}

/** The job whose failure ended the attempt, and its rank: that of the replica, or of the node. */
export function failedJobOf(attempt: Attempt): { job: Job; rank: number } | undefined {
  if (attempt.verdict?.status !== "failed") return undefined;
  // Format 1's verdicts do not say whose they are.
  const verdict = attempt.verdict.rank === undefined ? jobsVerdict(attempt) : attempt.verdict;
  if (verdict?.status !== "failed") return undefined;
  const { party, rank = 0 } = verdict;
  const job = currentJobs(attempt).find((each) => party === undefined || (each.party === party && each.rank === rank));
  return job && { job, rank };
}

function pruneVerdict({ pruned }: Attempt): Outcome | undefined {
  return pruned && { status: "skipped", cause: "pruned", reason: pruned.reason };
}

function requeueVerdict({ requeue }: Attempt): Outcome | undefined {
  if (!requeue) return undefined;
  const { by, budget, peer } = requeue;
  const forced = by
    ? `it was preempted by run ${by}`
    : budget && `it was stopped because the budget ${budget} was spent`;
  return { status: "cancelled", cause: "requeue", reason: forced ?? peer ?? "it was requeued" };
}

function clockVerdict(run: Run, attempt: Attempt, spec: EffectiveSpec, now: number): Outcome | undefined {
  const deadline = attemptDeadline(run, attempt, spec);
  if (deadline === undefined || now < deadline) return undefined;
  if (deadline !== timeoutOf(attempt, spec))
    return { status: "timed-out", cause: "max-wait", reason: waitedTooLong(spec) };
  return { status: "timed-out", reason: `it ran past its timeout of ${formatDuration(spec.timeout)}` };
}

/** The verdict was taken on the events that had arrived. With all of them in, it may turn out to have been wrong. */
function inHindsight(run: Run, attempt: Attempt, verdict: Outcome, spec: EffectiveSpec): Outcome {
  const own = jobsVerdict(attempt, (outcome) => outcome.status !== "cancelled");
  const deadline = attempt.pruned?.at ?? attempt.requeue?.at ?? attemptDeadline(run, attempt, spec) ?? 0;
  const endedInTime = attempt.jobs.every(({ copies }) => (copies[0]?.endedAt ?? Number.POSITIVE_INFINITY) < deadline);
  if (
    own &&
    (verdict.status === "timed-out" || verdict.cause === "requeue" || verdict.cause === "pruned") &&
    endedInTime
  )
    return own;
  if (own?.cause === "lost-host" && verdict.status === "failed" && !run.afterStop) return own;
  const onlyJob = attempt.jobs.length === 1 ? attempt.jobs[0] : undefined;
  return { ...verdict, exitCode: verdict.exitCode ?? (onlyJob && outcomeOf(onlyJob)?.exitCode) };
}
