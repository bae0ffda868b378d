import type { JobReport } from "../rules/jobs/report.ts";
import type { JobRequest } from "../rules/jobs/request.ts";
import type { LogLine } from "../rules/results/report-line.ts";

/** A job that was made, one that never will be, or one whose reply was lost and that may yet turn up. */
export type Submitted = { id: string } | { refusal: string } | { unanswered: string };

export interface LogText {
  text: string;
  /** For each line that begins in the text: when it did, if that is known. */
  times: (number | undefined)[];
  /** Continues after this text. */
  token: string | undefined;
  more: boolean;
  /** False where a peer says that more may still come, although the job has ended. */
  isComplete?: boolean;
  /** Leads to what comes before this text, unless that is known to be nothing. */
  earlier: string | undefined;
}

export interface MarkedLines {
  lines: LogLine[];
  token?: string;
}

/** When a job ran, which spares a search for the end of its log. */
export interface JobTimes {
  startedAt?: number;
  endedAt?: number;
}

export interface TailRequest {
  lines: number;
  /** An `earlier` token. Default: the log's end. */
  before?: string;
  job?: JobTimes;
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
  /** Reads backward. It may give fewer lines than there are, even none; `earlier` then leads on. */
  readLogEnd(stream: string, request: TailRequest): Promise<LogText>;
  /** The last few lines, oldest first, with each progress bar as it was last drawn. */
  tailLog(stream: string, job: JobTimes): Promise<string[]>;
  /** A page of the lines that may be reports, from an instant on. It may be empty, and a token leads on. */
  readReports(stream: string, range: { from?: number; token?: string }): Promise<MarkedLines>;
  /** When the last line was written, or 0 before any. */
  lastOutputAt(stream: string): Promise<number>;
}

export const IDS_PER_OBSERVE = 100;
