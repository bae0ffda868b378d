import { hashOf } from "../hash.ts";
import { isLive, type Job, outcomeOf, type Remote } from "../jobs/job.ts";
import { idInName } from "../runs/id.ts";
import { type Attempt, type Moment, openAttempt, type Run } from "../runs/run.ts";
import { workersOf } from "../spec/effective.ts";

// A job at a peer is first reserved there under a lease, and then started. Until it is told to start it cannot run, so
// it can be given up without an answer. After that only the peer can say that it is over.

export type RemoteJob = Job & { remote: Remote };

/** So many reservations are given back by name. Any others run out by themselves. */
const MOST_DROPPED = 64;

export function isRemote(job: Job): job is RemoteJob {
  return job.remote !== undefined;
}

/** Whether a peer runs all of it, and so also sees to its timeouts and retries. */
export function isAway({ jobs }: Attempt): boolean {
  return jobs.some((job) => job.remote && job.party === undefined);
}

/** Whether nothing has been told to start, here or at a peer. */
export function isUnstarted({ jobs }: Attempt): boolean {
  return jobs.every(({ sent }) => sent === 0);
}

/** The next job to ask a peer for. Its name changes with the spec, so that no reservation of an older one is taken for it. */
export function nextRemoteJob(
  run: Run,
  { party, optional }: Pick<Job, "party" | "optional">,
  peer: string,
  { now, deployment }: Moment,
): RemoteJob {
  const hash = hashOf([deployment, run.id, run.createdAt, run.asked ?? 0, party, peer, specHashOf(run)], 24);
  const last = run.lastStarted?.find((each) => each.party === party && each.peer === peer);
  const isFresh = run.rerun?.fresh && run.rerun.number !== last?.rerun;
  const remote = { peer, continues: isFresh ? undefined : last?.name };
  const role = { party, rank: 0, optional: optional || undefined, slots: [] };
  return { name: `${idInName(run.id)}-${hash}`, ...role, remote, readyAt: now, sent: 0, copies: [] };
}

export function newRemoteJob(run: Run, role: Pick<Job, "party" | "optional">, peer: string, moment: Moment): RemoteJob {
  const job = nextRemoteJob(run, role, peer, moment);
  run.asked = (run.asked ?? 0) + 1;
  return job;
}

export function specHashOf({ given, defaults }: Run): string {
  return hashOf([given, defaults], 12);
}

/** Notes the reservations that are no longer wanted. */
export function drop(run: Run, jobs: Job[]): void {
  const unstarted = jobs.filter(isRemote).filter(({ sent }) => sent === 0);
  if (unstarted.length === 0) return;
  const dropped = unstarted.map(({ name, remote: { peer } }) => ({ name, peer }));
  run.dropped = [...(run.dropped ?? []), ...dropped].slice(-MOST_DROPPED);
}

export function stopGathering(run: Run): void {
  drop(run, run.gathering?.jobs ?? []);
  run.gathering = undefined;
}

/**
 * Whether a run may join the queue here. One with parties at peers first holds the slots of those that come before
 * this scheduler in the order, so no two initiators ever wait for each other.
 */
export function gather(run: Run, moment: Moment): boolean {
  if (!run.gathering && !run.given.parties) return true;
  if (run.gathering?.of !== specHashOf(run)) {
    stopGathering(run);
    const jobs = workersOf(run.given, run.defaults).flatMap((worker) =>
      worker.at !== undefined && worker.party !== undefined ? [newRemoteJob(run, worker, worker.at, moment)] : [],
    );
    if (jobs.length > 0) run.gathering = { of: specHashOf(run), jobs, isReady: jobs.every(({ optional }) => optional) };
  }
  return run.gathering?.isReady ?? true;
}

/** The remote jobs that a run has, or is about to have, and that are not over. */
export function pendingJobs(run: Run): RemoteJob[] {
  const attempt = openAttempt(run);
  const jobs = (attempt?.jobs ?? run.gathering?.jobs ?? []).filter(isRemote);
  return jobs.filter((job) => !outcomeOf(job) && (job.sent > 0 || !attempt?.verdict));
}

/** Whether all that still keeps the attempt open is a silent peer, so that its slots here are of no use to it. */
export function waitsOnlyForSilentPeer(attempt: Attempt): boolean {
  const isDone = (job: Job): boolean => !isLive(job) && (attempt.verdict !== undefined || outcomeOf(job) !== undefined);
  const here = attempt.jobs.filter((job) => !job.remote);
  return here.length > 0 && here.every(isDone) && attempt.jobs.some((job) => job.remote?.silent && isLive(job));
}

/** Undoes an overflow that started nothing. */
export function returnHome(run: Run): void {
  const { at, ...given } = run.given;
  Object.assign(run, { given, hasOverflowed: undefined });
  if (run.status === "queued") run.ticket++;
}

/** Notes that a job is about to be told to start, after which it counts as live. */
export function markStarted(run: Run, job: RemoteJob): void {
  const { name, party, remote } = job;
  Object.assign(job, { sent: 1, copies: [{ id: name }] });
  const others = run.lastStarted?.filter((each) => each.party !== party) ?? [];
  run.lastStarted = [...others, { name, party, peer: remote.peer, rerun: run.rerun?.number }];
  if (run.hasOverflowed) run.overflowedTo = remote.peer;
  // Its checkpoints will be there, so it stays there.
  run.hasOverflowed = undefined;
}
