import { type EndStatus, isEnded } from "../../contract/schema/status.ts";
import { counted, SECOND } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import { hasOpenIntent, type Outcome } from "../jobs/job.ts";
import { LAPSED } from "../peers/hosted.ts";
import { planPull } from "../peers/pulls.ts";
import { drop, gather, isUnstarted, returnHome, stopGathering } from "../peers/remote.ts";
import { voidResults } from "../results/run-results.ts";
import type { EffectiveSpec } from "../spec/effective.ts";
import {
  attemptDeadline,
  countLostHost,
  judgeAttempt,
  stallDeadline,
  startDeadline,
  waitedTooLong,
} from "./attempt.ts";
import { idInName } from "./id.ts";
import { type Attempt, isUndecided, type Moment, nothingSpent, openAttempt, type Run, specOf, startOf } from "./run.ts";

export const MOST_FAILED_DRIVERS = 5;
const LONGEST_BACKOFF_SECONDS = 3_600;
/** Time for a registry or a busy host to recover. */
const FAILED_START_PAUSE_SECONDS = 60;

/**
 * The one rule for how a run moves on. Steps, events, requests and the reconciler each record their fact on the run and
 * then apply this. It depends only on its arguments, and applying it again changes nothing.
 */
export function decide(run: Run, moment: Moment): void {
  const attempt = openAttempt(run);
  if (run.hosted) keepLease(run, attempt, moment.now);
  if (attempt) {
    judgeAttempt(run, attempt, moment);
    if (attempt.verdict && attempt.endedAt !== undefined) afterAttempt(run, attempt, attempt.verdict, moment.now);
    else if (attempt.verdict) run.status = "stopping";
    else run.status = startOf(attempt) === undefined ? "starting" : "running";
  }
  if (openAttempt(run)) run.reason = attempt?.verdict?.reason;
  else if (!isEnded(run.status)) decideWaiting(run, moment);
  planPull(run, moment.now);

  // A run without an attempt needs no execution. One that was started in the console stays, to report the end.
  if (!openAttempt(run) && !isEnded(run.status) && attempt && run.drivers > 0) run.driver = undefined;
  if (!run.driver && openAttempt(run) && run.spent.failedDrivers < MOST_FAILED_DRIVERS) {
    run.drivers++;
    const hash = hashOf([moment.deployment, run.id, run.createdAt, run.drivers], 16);
    run.driver = { name: `run-${idInName(run.id)}-${run.drivers}-${hash}` };
  }
}

/** A peer's run submits no job while it has a lease, and ends if that runs out. */
function keepLease(run: Run, attempt: Attempt | undefined, now: number): void {
  const leaseUntil = run.hosted?.leaseUntil;
  if (leaseUntil !== undefined && now >= leaseUntil && !run.afterStop) stop(run, "cancelled", LAPSED, now);
  if (!attempt) return;
  if (attempt.isLeased && leaseUntil === undefined) for (const job of attempt.jobs) job.readyAt = now;
  attempt.isLeased = leaseUntil !== undefined || undefined;
}

/** Ends the run now or, if it has jobs, once they have stopped. */
export function stop(run: Run, status: EndStatus, reason: string, now: number): void {
  if (openAttempt(run)) run.afterStop = { status, reason };
  else if (!isEnded(run.status)) end(run, status, reason, now);
}

/** Ends a run that waits as skipped, for a false `when` of its own or before it. */
export function bypass(run: Run, reason: string, now: number): void {
  end(run, "skipped", reason, now);
  run.bypassed = true;
  if (run.attempts.length > 0) voidResults(run);
}

export function cancel(run: Run, canceller: string | undefined, reason: string, now: number): void {
  // The first to ask is the one who stopped it.
  if (!isEnded(run.status)) run.canceller ??= canceller;
  stop(run, "cancelled", reason, now);
}

function end(run: Run, status: EndStatus, reason: string | undefined, now: number): void {
  stopGathering(run);
  Object.assign(run, {
    status,
    reason,
    endedAt: now,
    queuedAt: undefined,
    notBefore: undefined,
    held: false,
    isRequeued: undefined,
    nextLook: undefined,
  });
}

function afterAttempt(run: Run, attempt: Attempt, verdict: Outcome, now: number): void {
  const { afterStop } = run;
  run.afterStop = undefined;
  run.status = "waiting";
  drop(run, attempt.jobs);
  if (run.hasOverflowed) returnHome(run);
  // If a peer let it down before it had started anything, the run's wait goes on.
  if (afterStop || !attempt.requeue?.peer || !isUnstarted(attempt)) {
    run.queuedAt = undefined;
    run.isRequeued = (!afterStop && verdict.cause === "requeue") || undefined;
  }
  if (afterStop === "restart") {
    run.spent = nothingSpent();
  } else if (afterStop) {
    end(run, afterStop.status, afterStop.reason, now);
  } else if (run.hosted?.party) {
    end(run, verdict.status, verdict.reason, now);
  } else if (verdict.cause !== "requeue") {
    const pause = spendRetry(run, attempt, verdict, specOf(run));
    if (pause !== undefined) run.notBefore = now + pause * SECOND;
    else end(run, verdict.status, finalReason(run, verdict), now);
  }
}

/** Takes another try from the budget that the verdict belongs to, and gives the seconds to pause before it. */
function spendRetry(run: Run, attempt: Attempt, verdict: Outcome, spec: EffectiveSpec): number | undefined {
  const { status, cause } = verdict;
  const { spent } = run;
  if ((status !== "failed" && status !== "timed-out") || ["refused", "max-wait", "at-peer"].includes(cause ?? ""))
    return undefined;
  if (cause === "lost-host") {
    if (spent.lostHosts >= spec.lostHostRetries) return undefined;
    countLostHost(run, attempt.jobs, verdict);
    return verdict.neverStarted ? FAILED_START_PAUSE_SECONDS : 0;
  }
  if (cause === "out-of-memory" && spent.memorySteps < (spec.retryMemory?.length ?? 0)) {
    spent.memorySteps++;
    return 0;
  }
  if (spent.retries >= spec.retries) return undefined;
  const pause = Math.min(spec.retryDelay * 2 ** spent.retries, Math.max(spec.retryDelay, LONGEST_BACKOFF_SECONDS));
  spent.retries++;
  return pause;
}

function finalReason(run: Run, { cause, reason }: Outcome): string | undefined {
  return cause === "lost-host" ? `${reason} (after ${counted(run.spent.lostHosts, "restart")})` : reason;
}

function decideWaiting(run: Run, moment: Moment): void {
  const { now } = moment;
  run.reason = undefined;
  if (run.notBefore !== undefined && now >= run.notBefore) run.notBefore = undefined;
  if (run.held || run.cleared < run.after.length || isUndecided(run) || run.notBefore !== undefined) {
    run.status = run.held ? "held" : "waiting";
    run.queuedAt = undefined;
    stopGathering(run);
    return;
  }
  const status = gather(run, moment) ? "queued" : "waiting";
  if (status === "queued" && run.status !== "queued") run.ticket++;
  run.status = status;
  run.queuedAt ??= now;
  const spec = specOf(run);
  if (now >= (startDeadline(run, spec) ?? Number.POSITIVE_INFINITY)) end(run, "timed-out", waitedTooLong(spec), now);
}

/** The next instant at which the run has to be looked at although nothing has happened. */
export function deadlineOf(run: Run): number | undefined {
  if (isEnded(run.status)) return undefined;
  const spec = specOf(run);
  const attempt = openAttempt(run);
  if (!attempt) return run.notBefore ?? startDeadline(run, spec);
  const deadlines = [
    attempt.verdict ? undefined : attemptDeadline(run, attempt, spec),
    ...attempt.jobs.filter(hasOpenIntent).map((job) => job.intentUntil),
  ].filter((deadline) => deadline !== undefined);
  return deadlines.length > 0 ? Math.min(...deadlines) : undefined;
}

/** When the `due` index has to bring the run up: for a delay, a backoff, `maxWait`, a look at its output, a peer, a lease or a decision. */
export function dueOf(run: Run): number | undefined {
  const own = openAttempt(run) ? stallDeadline(run) : deadlineOf(run);
  const lease = isEnded(run.status) || run.afterStop ? undefined : run.hosted?.leaseUntil;
  const instants = [own, run.pull?.at, lease, run.nextLook?.at].filter((at) => at !== undefined);
  return instants.length > 0 ? Math.min(...instants) : undefined;
}
