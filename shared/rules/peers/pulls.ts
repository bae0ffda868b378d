import { MINUTE, SECOND } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import { openAttempt, type Run } from "../runs/run.ts";
import { pendingJobs } from "./remote.ts";

export const LEASE_SECONDS = 150;

const SHORTEST_PAUSE = SECOND / 2;
/** A lease outlasts two lost renewals. */
const LONGEST_PAUSE = 45 * SECOND;

/**
 * Sets when a run's peers are asked next: at once when there is something to tell them, and after an answer at doubling
 * intervals. A job that has been running for a minute is left to the reconciler's pass.
 */
export function planPull(run: Run, now: number, hasPulled = false): void {
  const attempt = openAttempt(run);
  const jobs = pendingJobs(run);
  if (jobs.length === 0 && !run.dropped) {
    if (run.pull) run.pull = undefined;
    return;
  }
  const states = jobs.map(({ name, remote, copies }) => [name, remote.state, copies[0]?.startedAt !== undefined]);
  const about = hashOf([states, attempt?.number, attempt?.verdict !== undefined, run.dropped], 8);
  const since = run.pull?.about === about ? run.pull.since : now;
  if (!hasPulled) {
    if (run.pull?.about !== about) run.pull = { about, since, at: now };
    return;
  }
  const isSettled = !attempt?.verdict && jobs.every(({ remote }) => remote.state === "started");
  const pause = run.dropped ? 0 : Math.min(Math.max(now - since, SHORTEST_PAUSE), LONGEST_PAUSE);
  // Never the instant that has just been served, whose entry in the index is about to be deleted.
  const at = Math.max(now + pause, (run.pull?.at ?? 0) === now + pause ? now + pause + 1 : 0);
  run.pull = { about, since, at: isSettled && !run.dropped && now - since > MINUTE ? undefined : at };
}
