import type { Outcome } from "./job.ts";

/** How a job ended, as far as its executor can tell. What its own exit code means depends on the run's spec. */
export type Ending = Outcome | { status: "exited"; exitCode: number; reason?: string };

/** What an executor says about one job, or one of its nodes. */
export interface JobReport {
  id: string;
  node?: number;
  name: string;
  phase: "pending" | "awaiting-host" | "starting" | "running" | "ended";
  /** The executor's own words for the phase, and for why the job is in it. */
  state: string;
  reason?: string;
  createdAt?: number;
  startedAt?: number;
  endedAt?: number;
  logStream?: string;
  ending?: Ending;
}

/** Names one node of a multi-node job to its executor. */
export function nodeId(jobId: string, node: number): string {
  return `${jobId}#${node}`;
}
