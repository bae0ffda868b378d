import type { Next } from "../protocol.ts";
import type { GroupDefaults } from "../schema/group.ts";
import type { Spec } from "../schema/spec.ts";
import type { EndStatus, Status } from "../schema/status.ts";
import { type EffectiveSpec, effectiveSpec } from "../spec/effective.ts";
import type { Inherited } from "../spec/launch.ts";

// The stored shapes of runs, sweeps and pipelines. Instants are milliseconds since 1970.

/** The firing that made a run. `depth` counts the triggers that led to it. */
export interface Origin {
  schedule: string;
  firing: string;
  scheduledTime: string;
  depth: number;
}

/** Where a submission came from. All of its runs carry this. */
export interface Source {
  createdAt: number;
  taskId?: string;
  submittedBy?: string;
  origin?: Origin;
}

/** A manual rerun. Later ones have higher numbers, so each takes effect once however often it is applied. */
export interface Rerun {
  number: number;
  force: boolean;
}

interface EntryBase extends Source {
  id: string;
  /** Its position in each sweep or pipeline around it, outermost first. */
  path: number[];
  /** Counts writes. */
  version: number;
  /** Counts returns from an end status. */
  life: number;
  /** What lies downstream has yet to hear of this life. Until then the entry satisfies no dependency. */
  spreading?: boolean;
  status: Status;
  reason?: string;
  endedAt?: number;
  after: string[];
  rerun?: Rerun;
  /** The stored idempotency key of a submission. */
  key?: string;
  /** `clean` has begun to delete this submission. */
  removing?: boolean;
  /** It is deleted. The item stays for a while, unseen, so that a writer who stalled cannot create it again. */
  removed?: boolean;
}

/** How a job or an attempt ended, and so which budget another try would come from. */
export interface Outcome {
  status: Exclude<EndStatus, "upstream-failed">;
  cause?: "lost-host" | "out-of-memory" | "refused" | "max-wait";
  reason?: string;
  exitCode?: number;
}

/** What Batch has said about one job, or one of its nodes. */
export interface Sighting {
  startedAt?: number;
  endedAt?: number;
  outcome?: Outcome;
  logStream?: string;
}

export interface BatchJob extends Sighting {
  id: string;
  /** By node index, for a multi-node job. */
  nodes?: Record<number, Sighting>;
  /** Since when Batch has not known this id. */
  missingSince?: number;
}

/** One job that an attempt needs. */
export interface Job {
  name: string;
  party?: string;
  rank: number;
  optional?: boolean;
  slots: number[];
  /** When it last became ready to submit. */
  readyAt: number;
  queue?: string;
  spot?: boolean;
  /** SubmitJob calls that may have reached Batch. */
  sent: number;
  /** The latest call may yet turn into a job until this instant. */
  intentUntil?: number;
  /** Every Batch job of this name. The first decides the outcome, and any other is a twin to terminate. */
  copies: BatchJob[];
  /** Why it could not be submitted. */
  refusal?: string;
  /** Its host was lost, and a later job of the same attempt took its place. */
  replaced?: boolean;
}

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
  /** Fixed at the first submit, so that all of its jobs see the same. */
  inherited?: Inherited;
  jobs: Job[];
  /** Once this is known, the jobs that are left are stopped. */
  verdict?: Outcome;
  /** When the last job had really ended, and the slots were no longer needed. */
  endedAt?: number;
}

export interface Wait {
  token: string;
  enteredAt: number;
  retryCount: number;
  next: Next;
  until: number;
}

/** The one execution that may act for a run. */
export interface Driver {
  name: string;
  wait?: Wait;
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
  /** How many of `after`, from the first, are known to have succeeded. */
  cleared: number;
  /** For each parent that has been rerun, the latest life that this run has heard of. */
  heard?: Record<string, number>;
  /** The latest changes that it has taken, so that a page which is worked off twice changes it once. */
  changes?: number[];
  notBefore?: number;
  queuedAt?: number;
  ticket: number;
  attempts: Attempt[];
  /** How many earlier attempts were moved to items of their own. */
  archived: number;
  spent: Spent;
  /** What to do once the current attempt's jobs have stopped, whatever their outcome. */
  afterStop?: "restart" | { status: EndStatus; reason: string };
  /** It was ended by its set and not for its own sake, so a rerun nearby revives it. */
  endedBy?: "cancel" | "fail-fast";
  /** With `fail-fast`, the time of the failure that ended it. */
  blockedAt?: number;
  /** A step's failure from before this does not block it. */
  revivedAt?: number;
  /** The cancels of the sets around it that came before it was last rerun. */
  cancelsSeen: number;
  driver?: Driver;
  /** Counts the drivers named so far. */
  drivers: number;
}

/** A sweep or a pipeline. While it is live its `status` is only `waiting`: its tally tells the rest. */
export interface RunSet extends EntryBase {
  kind: "sweep" | "pipeline";
  name: string;
  project?: string;
  tags: string[];
  /** The first is shown; all may hold its runs. */
  groups: string[];
  notify?: Spec["notify"];
  failFast: boolean;
  maxConcurrent?: number;
  total: number;
  /** The status of a member that the tally has not heard of. */
  initial: Status;
  /** The names of steps that are sweeps. */
  sweepSteps: string[];
  /** How many members, from the first, are surely stored. */
  created: number;
  /** The next member to create or review, while a walk over them is unfinished. */
  cursor?: number;
  /** Counts walks, and the walks of the pipeline around it that it has followed. */
  round: number;
  outerRound: number;
  /** When to walk again, for members that have no driver to wake them. */
  alarms: number[];
  cancels: number;
  /** The change that cancelled it, until it is rerun. */
  cancelledBy?: number;
  /** The step whose failure blocks new starts. */
  failure?: { step: string; at: number };
  resumed?: Rerun & { at: number };
  /** The console execution that waits for its end. */
  driver?: Driver;
}

export type Entry = Run | RunSet;

export function specOf(run: Run): EffectiveSpec {
  return effectiveSpec(run.given, run.defaults);
}

export function openAttempt(run: Run): Attempt | undefined {
  const latest = run.attempts.at(-1);
  return latest?.endedAt === undefined ? latest : undefined;
}

export function nothingSpent(): Spent {
  return { retries: 0, lostHosts: 0, interruptions: 0, memorySteps: 0, failedDrivers: 0 };
}

/** What the pure rules need to know of the world. */
export interface Moment {
  now: number;
  deployment: string;
}
