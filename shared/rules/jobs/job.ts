import type { Endpoint } from "../../contract/schema/peer.ts";
import type { EndStatus } from "../../contract/schema/status.ts";
import { MINUTE } from "../../contract/units.ts";

/** How a job or an attempt ended, and so which budget another try would come from. */
export interface Outcome {
  status: Exclude<EndStatus, "upstream-failed">;
  /** `at-peer` is final: the peer has seen to any retries, or cannot say whether the job ran. */
  cause?: "lost-host" | "out-of-memory" | "refused" | "max-wait" | "stall" | "requeue" | "at-peer" | "pruned";
  /** Of a lost host: it failed to start the job, as when an image pull breaks off. */
  neverStarted?: boolean;
  reason?: string;
  exitCode?: number;
  /** Where there are several, whose outcome it is: a party's replica, or a node. */
  party?: string;
  rank?: number;
}

/** What Batch has said about one job, or one of its nodes. */
export interface Observation {
  startedAt?: number;
  endedAt?: number;
  outcome?: Outcome;
  logStream?: string;
}

export interface JobCopy extends Observation {
  id: string;
  /** By node index, for a multi-node job. */
  nodes?: Record<number, Observation>;
  /** Since when Batch has not known this id. */
  missingSince?: number;
}

/** What an hour of a job costs, on all of its GPUs of one type. */
export interface Rate {
  gpus: number;
  gpuType?: string;
  usdPerHour: number;
}

/** The time that one job ran for, at one rate. */
export interface Stint extends Rate {
  from: number;
  to: number;
}

/** What is known of a job that a peer runs. */
export interface Remote {
  peer: string;
  /** Of its run there. */
  id?: string;
  /** `ready` may be started, and `started` has been, as the peer has confirmed. */
  state?: "queued" | "ready" | "started";
  /** When its lease was last renewed, or its usage read. */
  renewedAt?: number;
  wasAsked?: boolean;
  endpoint?: Endpoint;
  silent?: { since: number; reason: string };
  usage?: Stint[];
  /** Stands for the results that have been fetched. */
  reported?: string;
  /** The name of the last job of its run and party that was started there. */
  continues?: string;
}

/** One job that an attempt needs. */
export interface Job {
  name: string;
  party?: string;
  rank: number;
  optional?: boolean;
  slots: number[];
  remote?: Remote;
  /** On one machine, the indexes of its GPUs. */
  cards?: number[];
  /** When it last became ready to submit. */
  readyAt: number;
  queue?: string;
  spot?: boolean;
  /** Fixed when it is submitted. Format 1 stored none. */
  rates?: Rate[];
  /** SubmitJob calls that may have reached Batch. */
  sent: number;
  /** The latest call may yet turn into a job until this instant. */
  intentUntil?: number;
  /** Every Batch job of this name. The first decides the outcome, and any other is a twin to terminate. */
  copies: JobCopy[];
  /** Why it could not be submitted. */
  refusal?: string;
  /** Its host was lost, and a later job of the same attempt took its place. */
  replaced?: boolean;
}

/** A submit whose job has not been seen yet, and which counts as a live job meanwhile. */
export function hasOpenIntent(job: Job): boolean {
  return job.intentUntil !== undefined && job.copies.length < job.sent;
}

export function findCopy(job: Job, id: string): JobCopy | undefined {
  return job.copies.find((copy) => copy.id === id);
}

/** A job that has not started after this long is reported. It is far longer than a new host and a large image take. */
export const STUCK_AFTER = 30 * MINUTE;

export function isLive(job: Job): boolean {
  return hasOpenIntent(job) || job.copies.some((copy) => !copy.outcome);
}

/** How the job ended, as soon as that is certain. A multi-node job may still have nodes to stop. */
export function outcomeOf(job: Job): Outcome | undefined {
  if (job.refusal) return { status: "failed", cause: "refused", reason: job.refusal };
  const [copy] = job.copies;
  return copy && (nodeFailure(copy) ?? copy.nodes?.[0]?.outcome ?? copy.outcome);
}

/** Batch lets a job go on when a child node dies, and stops the children itself when the main node ends. */
function nodeFailure({ nodes = {} }: JobCopy): Outcome | undefined {
  const mainEndedAt = nodes[0]?.endedAt ?? Number.POSITIVE_INFINITY;
  const failures = Object.entries(nodes).flatMap(([index, { outcome, endedAt = 0 }]) => {
    const diedFirst = outcome?.status === "failed" && (index === "0" || endedAt < mainEndedAt);
    return diedFirst ? [{ ...outcome, endedAt, index }] : [];
  });
  failures.sort((a, b) => a.endedAt - b.endedAt);
  const worst = failures.find((failure) => failure.cause === "lost-host") ?? failures[0];
  if (!worst) return undefined;
  const { endedAt, index, ...outcome } = worst;
  return { ...outcome, rank: Number(index), reason: `node ${index}: ${outcome.reason}` };
}

/** What is known of a job, or of one node if it has several. */
export function observationOf({ copies: [copy] }: Job, node: number): Observation | undefined {
  return copy?.nodes ? copy.nodes[node] : copy;
}

export function streamOf(job: Job, node: number): string | undefined {
  return observationOf(job, node)?.logStream;
}
