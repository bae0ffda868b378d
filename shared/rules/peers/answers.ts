import type { HostedView } from "../../contract/api/hosted-routes.ts";
import { MINUTE, SECOND } from "../../contract/units.ts";
import type { Outcome } from "../jobs/job.ts";
import { requeue } from "../runs/attempt.ts";
import { stop } from "../runs/decide.ts";
import { type Attempt, type Moment, openAttempt, type Run } from "../runs/run.ts";
import { planPull } from "./pulls.ts";
import { drop, isUnstarted, newRemoteJob, pendingJobs, type RemoteJob, returnHome } from "./remote.ts";

/** What came of asking a peer about one job. */
export type Answer = { isEarlier?: boolean } & (
  | { kind: "view"; view: HostedView; heardAt: number }
  | { kind: "silent" | "refused" | "revoked"; reason: string }
  /** It answers, and its turn to be asked for slots has not come. */
  | { kind: "greeted" }
  /** One before it in the order is not ready, so it must hold nothing. */
  | { kind: "out-of-turn" }
);

/** One round of questions about a run. */
export interface Pull {
  at: number;
  /** By the name of the job. */
  answers: Map<string, Answer>;
  /** The reservations that it gave back. */
  dropped: string[];
}

/** For so long, a run that has started nothing keeps its slots here for a peer that does not answer. */
const PATIENCE = MINUTE;
/** For so long, the other parties go on while the replacement of a lost one is queued at its peer. */
const LONGEST_REPLACEMENT = 5 * MINUTE;
/** A smaller difference between two clocks cannot be told from the time that an answer takes. */
const LEAST_SKEW = 10 * SECOND;

/** Records what a run's peers have said. Pulls may overlap and come late, so each only ever adds facts. */
export function applyPull(run: Run, pull: Pull, moment: Moment): void {
  const left = run.dropped?.filter(({ name }) => !pull.dropped.includes(name));
  run.dropped = left?.length ? left : undefined;
  const attempt = openAttempt(run);
  const jobs = pendingJobs(run);
  for (const job of jobs) {
    const answer = pull.answers.get(job.name);
    if (!answer) continue;
    const silent = answer.kind === "silent" || (answer.kind === "refused" && job.sent > 0);
    if (silent) job.remote.silent = { since: job.remote.silent?.since ?? pull.at, reason: answer.reason };
    else if (answer.kind !== "out-of-turn") job.remote.silent = undefined;
    if (job.optional) job.remote.wasAsked = true;
    if (job.sent === 0) hearOfReserved(run, job, answer, pull.at, moment);
    else if (attempt) hearOfStarted(attempt, job, answer, pull.at);
  }

  const required = pendingJobs(run).filter(({ optional }) => !optional);
  const answerOf = ({ name }: RemoteJob): Answer | undefined => pull.answers.get(name);
  const isReady = (job: RemoteJob): boolean => job.remote.state === "ready" && answerOf(job)?.kind === "view";
  if (attempt && required.length > 0 && required.every(isReady)) attempt.isGathered = true;
  if (!attempt && run.gathering && required.some(answerOf))
    run.gathering.isReady = required.every((job) => isReady(job) || answerOf(job)?.kind === "greeted");
  planPull(run, moment.now, true);
}

function hearOfReserved(run: Run, job: RemoteJob, answer: Answer, at: number, moment: Moment): void {
  const { remote } = job;
  if (at < (remote.renewedAt ?? 0)) return;
  const view = answer.kind === "view" ? answer.view : undefined;
  if (view?.phase === "queued" || view?.phase === "reserved") {
    // A whole run holds nothing here, so it may as well wait in the peer's queue.
    const state = view.phase === "reserved" || job.party === undefined ? "ready" : "queued";
    if (state !== remote.state) job.readyAt = moment.now;
    Object.assign(remote, { id: view.id, state, endpoint: view.endpoint, renewedAt: at });
    if (state === "queued" && answer.isEarlier) giveBack(run, job, moment.now, "has no slots for it any more");
    // A replacement waits out of order, so whoever has its slots may be waiting for this attempt's.
    if (state === "queued" && moment.now - job.readyAt >= LONGEST_REPLACEMENT) startOver(run, job, moment.now, "slots");
    const told = openAttempt(run)?.inherited?.parties?.[job.party ?? ""];
    if (told && told.port !== view.endpoint?.port) startOver(run, job, moment.now, `port ${told.port}`);
  } else if (view?.ending?.cause || (answer.kind === "out-of-turn" && remote.state)) {
    if (answer.isEarlier || run.hasOverflowed) giveBack(run, job, moment.now, "has no slots for it any more");
    askAgain(run, job, moment);
  } else if (answer.kind === "silent") {
    const holdsSomething = job.party !== undefined || run.hasOverflowed;
    if (holdsSomething && at - (remote.silent?.since ?? at) >= PATIENCE) giveBack(run, job, moment.now, "is silent");
  } else if (view?.phase === "ended" || answer.kind === "refused" || answer.kind === "revoked") {
    const reason = "reason" in answer ? answer.reason : (view?.ending?.reason ?? "it was cancelled there");
    if (run.hasOverflowed) giveBack(run, job, moment.now, `refused it: ${reason}`);
    else if (openAttempt(run)) job.refusal = `peer ${remote.peer} refused it: ${reason}`;
    else stop(run, "failed", `party ${job.party}: peer ${remote.peer} refused it: ${reason}`, moment.now);
  }
}

/** Lets go of an attempt that has started nothing. A run that was about to overflow returns to its own queue. */
function giveBack(run: Run, job: RemoteJob, at: number, why: string): void {
  const attempt = openAttempt(run);
  if (job.optional) return;
  if (attempt && isUnstarted(attempt)) requeue(run, { at, peer: `peer ${job.remote.peer} ${why}` });
  else if (!attempt && run.hasOverflowed) returnHome(run);
}

/** Gives up an attempt whose lost party cannot be replaced. */
function startOver(run: Run, job: RemoteJob, at: number, lacking: string): void {
  const attempt = openAttempt(run);
  if (job.optional || !attempt || isUnstarted(attempt)) return;
  requeue(run, { at, peer: `peer ${job.remote.peer} lacks the ${lacking} to start party ${job.party} again` });
}

function askAgain(run: Run, job: RemoteJob, moment: Moment): void {
  const attempt = openAttempt(run);
  if (attempt?.requeue || !pendingJobs(run).includes(job)) return;
  if (attempt && !isUnstarted(attempt) && !job.optional && !attempt.jobs.some(({ replaced }) => replaced)) {
    // Others have started, and must not run on while this one queues anew.
    job.sent = 1;
    job.copies = [{ id: job.name, endedAt: moment.now, outcome: lapse(job) }];
    return;
  }
  if (attempt && isUnstarted(attempt) && !job.optional) attempt.isGathered = undefined;
  drop(run, [job]);
  Object.assign(job, newRemoteJob(run, job, job.remote.peer, moment));
}

function lapse({ remote }: RemoteJob): Outcome {
  const reason = `its reservation at peer ${remote.peer} had ended before it was started`;
  return { status: "failed", cause: "lost-host", neverStarted: true, reason };
}

function hearOfStarted(attempt: Attempt, job: RemoteJob, answer: Answer, at: number): void {
  const { remote } = job;
  const [copy] = job.copies;
  if (!copy) return;
  const endAs = (outcome: Outcome, endedAt = at): unknown => Object.assign(copy, { outcome, endedAt });
  const failAs = (reason: string): unknown => endAs({ status: "failed", cause: "at-peer", reason });
  if (answer.kind === "revoked") failAs(`peer ${remote.peer} ended it: ${answer.reason}`);
  if (answer.kind !== "view") return;
  const { phase, id, isStarted, now, startedAt, endedAt = now, ending, usage } = answer.view;
  // It may have run, so it is not tried again.
  if (phase === "unknown") return void failAs(`peer ${remote.peer} no longer knows it`);

  remote.reported = answer.view.reported;
  // The host read its clock before the answer was heard, so a delay can make an instant late here, but never early.
  const { heardAt } = answer;
  const skew = Math.abs(heardAt - now) < LEAST_SKEW ? 0 : heardAt - now;
  const here = (instant: number): number => Math.min(Math.max(instant + skew, attempt.grantedAt), heardAt + LEAST_SKEW);
  remote.id ??= id;
  if (isStarted && remote.state !== "started") {
    remote.state = "started";
    // A driver that has just been let go on is not stuck.
    for (const other of attempt.jobs.filter(({ sent }) => sent === 0)) other.readyAt = at;
  }
  if (startedAt !== undefined) copy.startedAt ??= here(startedAt);
  // A party's cost is its host's.
  if (job.party === undefined && (ending || at >= (remote.renewedAt ?? 0))) {
    // A stint keeps its length, as far as the attempt has had the time for it.
    const longest = heardAt + LEAST_SKEW - attempt.grantedAt;
    remote.usage = usage.map(({ from, to, ...rate }) => ({
      ...rate,
      from: here(from),
      to: here(from) + Math.min(Math.max(to - from, 0), longest),
    }));
    remote.renewedAt = at;
  }
  if (phase !== "ended" || !ending) return;
  const { status, cause, exitCode } = ending;
  const reason = ending.reason && `${ending.reason} (at peer ${remote.peer})`;
  if (cause === "lapsed" || (cause && !isStarted)) endAs(lapse(job), here(endedAt));
  else endAs({ status, exitCode, reason, cause: job.party === undefined ? "at-peer" : cause }, here(endedAt));
}
