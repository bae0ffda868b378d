import type { JobReport } from "../rules/jobs/report.ts";
import type { JobRequest } from "../rules/jobs/request.ts";

/** A job that was made, one that never will be, or one whose reply was lost and that may yet turn up. */
export type Submitted = { id: string } | { refusal: string } | { unanswered: string };

export interface LogText {
  text: string;
  /** Continues after this text. */
  token: string | undefined;
  more: boolean;
}

/** Whatever runs jobs. */
export interface Executor {
  /**
   * Does all that may be repeated, and throws a `Refusal` if the job can never run. What it gives submits the job, and
   * may be called only once. If that throws, there is surely no job, and a later try may work.
   */
  prepare(request: JobRequest): Promise<() => Promise<Submitted>>;
  /** The ids of the jobs of this name, oldest first. */
  findByName(name: string, queue: string | undefined): Promise<string[]>;
  /** Reports on up to `IDS_PER_OBSERVE` jobs and nodes, by the id asked for. One that it does not know is left out. */
  observe(ids: string[]): Promise<Map<string, JobReport>>;
  stop(id: string, reason: string): Promise<void>;
  readLog(stream: string, token: string | undefined): Promise<LogText>;
  /** The last few lines, oldest first. */
  tailLog(stream: string): Promise<string[]>;
  /** When the last line was written, or 0 before any. */
  lastOutputAt(stream: string): Promise<number>;
}

export const IDS_PER_OBSERVE = 100;
