import type { GroupDefaults } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { EndStatus } from "../../contract/schema/status.ts";
import { hasOpenIntent, type Job, type Outcome } from "../jobs/job.ts";
import type { Patch } from "../patch.ts";
import { inStartOrder } from "../peers/start-order.ts";
import type { Reported } from "../results/reported.ts";
import { type EffectiveSpec, effectiveSpec } from "../spec/effective.ts";
import type { Inherited } from "../spec/launch.ts";
import type { Driver, EntryBase } from "./entry-base.ts";

/** The slots and limit units that belong to one ticket. */
export interface Claim {
  ticket: number;
  group: string;
  limits: Record<string, number>;
}

export interface Attempt extends Claim {
  number: number;
  slots: number[];
  gpus: number;
  grantedAt: number;
  /** The one that it is charged to, whatever the run is moved to later. */
  project?: string;
  /** Its jobs are stopped so that the run can queue again. `by` is the run that preempted it, `budget` one that is spent, and `peer` says how one let it down. */
  requeue?: { at: number; by?: string; budget?: string; peer?: string };
  /** Its jobs are stopped because it has fallen behind in its sweep. */
  pruned?: { at: number; reason: string };
  /** It is a peer's, which has not started it yet. */
  isLeased?: boolean;
  /** All of its required remote jobs have been reserved at one time. */
  isGathered?: boolean;
  /** It has given up its slots, since it only waits to hear from a peer. */
  isVacated?: boolean;
  /** When a job was last seen to have written anything. Kept only under a `stallTimeout`. */
  outputAt?: number;
  /** The timeout that its jobs were submitted with, where the executor enforces that too. */
  longestTimeout?: number;
  /** Fixed at the first submit, so that all of its jobs see the same. */
  inherited?: Inherited;
  /** Its run's, when it began. */
  inputs?: Run["inputs"];
  /** With `inherited`, what it ran: see `record.ts`. Format 1 kept none. */
  record?: { differs?: Patch; began?: Patch; memorySteps?: number };
  jobs: Job[];
  /** Once this is known, the jobs that are left are stopped. */
  verdict?: Outcome;
  /** When the last job had really ended, and the slots were no longer needed. */
  endedAt?: number;
}

/** What has been used up since the run was submitted or last rerun. */
export interface Spent {
  retries: number;
  lostHosts: number;
  interruptions: number;
  memorySteps: number;
  failedDrivers: number;
}

export interface Run extends EntryBase {
  kind: "run";
  given: Spec;
  /** Its group's defaults when it entered the group. */
  defaults: GroupDefaults;
  index?: number;
  seed?: number;
  /** The limits that stand for `maxConcurrent` of the sets around it. */
  setLimits: string[];
  held: boolean;
  /** How many of `after`, from the first, are known to have succeeded or, with `always`, ended. */
  cleared: number;
  /** One of those that was bypassed. */
  bypassedParent?: string;
  /** It is a step with `when` or `{{steps.…}}`, and does not start before it has `inputs`. */
  needsDecision?: boolean;
  /** What fills its `{{steps.…}}`, by name. Frozen when it is decided. */
  inputs?: Record<string, string>;
  /** Its parents are cleared, and it could not be decided `since` then. */
  nextLook?: { since: number; at: number; waitsFor: string };
  /** For each parent that has been rerun, the latest generation that this run has observed. */
  observed?: Record<string, number>;
  /** The latest changes that it has taken, so that a page which is worked off twice changes it once. */
  changes?: number[];
  notBefore?: number;
  queuedAt?: number;
  /** Its last attempt was stopped for it to queue again. It has started, so `maxWait` is not held against it. */
  isRequeued?: boolean;
  ticket: number;
  attempts: Attempt[];
  /** How many earlier attempts were moved to items of their own. */
  archived: number;
  spent: Spent;
  /** What to do once the current attempt's jobs have stopped, whatever their outcome. */
  afterStop?: "restart" | { status: EndStatus; reason: string };
  /** Who cancelled it, until it is rerun. */
  canceller?: string;
  /** It was ended by its set and not for its own sake, so a rerun nearby revives it. */
  endedBy?: "cancel" | "fail-fast";
  /** With `fail-fast`, the time of the failure that ended it. */
  blockedAt?: number;
  /** A step's failure from before this does not block it. */
  revivedAt?: number;
  /** The cancels of the sets around it that came before it was last rerun. */
  cancelsSeen: number;
  /** The remote jobs of its next attempt, made for the spec with the hash `of`. It is queued once they are ready. */
  gathering?: { of: string; jobs: Job[]; isReady: boolean };
  /** Counts the remote jobs named so far. */
  asked?: number;
  /** Reservations to give back. */
  dropped?: { name: string; peer: string }[];
  /** When its peers are asked next. Nothing `about` its remote jobs has changed since `since`. */
  pull?: { about: string; since: number; at?: number };
  /** For each remote party, or the whole run: the last job that was started, whose output folder the next one gets. */
  lastStarted?: { name: string; party?: string; peer: string; rerun?: number }[];
  /** Its `at` is from its group's overflow, and can be undone until it is started there. */
  hasOverflowed?: boolean;
  /** The peer at which it was started as overflow. */
  overflowedTo?: string;
  /** The peers that could not take it as overflow. */
  refusals?: { peer: string; ticket: number; at: number; reason: string }[];
  reported?: Reported;
  /** Its results began anew at this attempt, for the rerun of this number. */
  resultsSince?: { attempt: number; rerun: number };
  driver?: Driver;
  /** Counts the drivers named so far. */
  drivers: number;
}

export function specOf(run: Run): EffectiveSpec {
  return effectiveSpec(run.given, run.defaults);
}

/** What its jobs are told that their index is. */
export function indexOf(run: Run): number | undefined {
  return run.given.index ?? run.index ?? run.hosted?.whole?.index;
}

/** Whether it may have written to this deployment's output folder. */
export function hasSentHere({ jobs }: Attempt): boolean {
  return jobs.some((job) => job.sent > 0 && !job.remote);
}

export function openAttempt(run: Run): Attempt | undefined {
  const latest = run.attempts.at(-1);
  return latest?.endedAt === undefined ? latest : undefined;
}

export function isUndecided(run: Run): boolean {
  return run.needsDecision === true && run.inputs === undefined;
}

export function nothingSpent(): Spent {
  return { retries: 0, lostHosts: 0, interruptions: 0, memorySteps: 0, failedDrivers: 0 };
}

/** What the pure rules need to know of the world. */
export interface Moment {
  now: number;
  deployment: string;
}

export function jobsToSubmit(attempt: Attempt): Job[] {
  if (attempt.verdict || attempt.isLeased) return [];
  const unsent = attempt.jobs.filter((job) => job.copies.length === 0 && !job.refusal && !hasOpenIntent(job));
  return inStartOrder(attempt, unsent);
}

/** The ids of live Batch jobs that should not be: twins, and everything once the verdict is known. */
export function unwantedJobIds(run: Run | undefined): string[] {
  const attempt = run?.attempts.at(-1);
  if (!attempt) return [];
  const unwanted = attempt.jobs
    .filter(({ remote }) => !remote)
    .flatMap((job) => job.copies.slice(attempt.verdict ? 0 : 1));
  return unwanted.filter((copy) => !copy.outcome).map((copy) => copy.id);
}

/** With the cards that `CUDA_VISIBLE_DEVICES` gave it unasked. */
export function gpusHeldBy({ gpus, jobs }: Attempt): number {
  return Math.max(gpus, new Set(jobs.flatMap(({ cards }) => cards ?? [])).size);
}

export function startOf(attempt: Attempt): number | undefined {
  const starts = attempt.jobs.flatMap((job) => job.copies[0]?.startedAt ?? []);
  return starts.length > 0 ? Math.min(...starts) : undefined;
}

/** When an ended attempt's last job ended, which may be long before the scheduler heard of it. */
export function endOf({ jobs, endedAt }: Attempt): number | undefined {
  if (endedAt === undefined) return undefined;
  return Math.min(endedAt, Math.max(...jobs.map((job) => job.copies[0]?.endedAt ?? endedAt)));
}
