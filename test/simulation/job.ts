import type { JobDetail } from "@aws-sdk/client-batch";
import type { Chance } from "./chance.ts";

export const SKIP_EXIT_CODE = 75;

/** One job, as it really is. */
export interface SimulatedJob {
  id: string;
  name: string;
  command: string[];
  /** The variables that it was started with. */
  env: Record<string, string>;
  /** Decides how long it waits and runs, and how it ends. */
  fate: Chance;
  /** 0 unless it is a multi-node job. */
  nodes: number;
  queue: string;
  /** On all of its nodes. */
  gpus: number;
  createdAt: number;
  startedAt?: number;
  /** When its work was over. A multi-node job stays live until its children have been stopped. */
  endedAt?: number;
  /** When the last of it was gone. */
  stoppedAt?: number;
  exitCode?: number;
  lostItsHost?: boolean;
  /** A child node died while the main node was running. */
  childDiedAt?: number;
  isTerminated?: boolean;
  /** Its submit got no reply, and Batch then kept quiet about it for longer than the submit window. */
  wasHidden: boolean;
  /** Slotwise has handled an event that showed it alive. */
  wasAnnounced?: boolean;
  /** When Slotwise had handled an event that named its log stream. */
  streamKnownAt?: number;
  visibleAt: number;
  /** Batch's records of it and of its nodes, oldest first. */
  records: { at: number; detail: JobDetail }[];
}

export function runOf({ env }: Pick<SimulatedJob, "env">): string {
  return env.SLOTWISE_RUN_ID ?? "";
}

export function attemptOf(job: Pick<SimulatedJob, "env">): string {
  return `${runOf(job)} attempt ${job.env.SLOTWISE_ATTEMPT}`;
}

export function workerOf(job: Pick<SimulatedJob, "env">): string {
  return `${attemptOf(job)} worker ${job.env.SLOTWISE_PARTY ?? "main"}.${job.env.RANK ?? 0}`;
}

export function didWell({ exitCode }: SimulatedJob): boolean {
  return exitCode === 0 || exitCode === SKIP_EXIT_CODE;
}
