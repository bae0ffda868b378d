// What the state machine, the handlers and a job's host say to each other. Running executions and jobs keep the
// shapes that they started with, so fields may be added here but never changed or removed.

/** The state that the driver goes to next. */
export type Next = "wait-for-slot" | "submit" | "wait-for-jobs" | "succeeded" | "failed" | "done";

/** All the data that passes between states: every step answers with one, and so does every task token. */
export interface Directive {
  runId: string | null;
  next: Next;
  /** For the coming wait, at least 1. When it runs out, the driver goes to Settle. */
  timeoutSeconds: number;
  /** The same, as an instant. */
  until: number;
  /** The execution's output, for `succeeded` and `done`. */
  result: Record<string, unknown> | null;
  /** The execution's error and cause, for `failed`. */
  error: string;
  cause: string;
  /** For an execution that is an alarm, and drives no run: the end of the second that it is set for. */
  alarm?: number;
}

/** `execution` is always the execution's name. */
export type StepEvent =
  | { step: "admit"; execution: string; input: unknown }
  | { step: "submit" | "settle"; execution: string; directive: Directive }
  | {
      step: "wait-for-slot" | "wait-for-jobs";
      execution: string;
      directive: Directive;
      token: string;
      /** `$$.State.EnteredTime` and `$$.State.RetryCount`, which order one execution's tokens. */
      enteredTime: string;
      retryCount: number;
    };

/** The input of an execution that Slotwise starts itself. */
export interface DriverInput {
  drive: string;
}

/** The input of an execution that wakes what is due at this instant, and within the rest of its second. */
export interface AlarmInput {
  alarm: number;
}

/** The id of the pool of a machine's cards. */
export const CARDS = "cards";

/** Unfinished work that the reconciler can carry on. */
export interface Work {
  kind:
    | "run"
    | "expansion"
    | "change"
    | "pool"
    | "due"
    | "group"
    | "firing"
    | "schedule"
    | "backfill"
    | "event"
    | "pull"
    | "upload"
    | "overflow"
    | "news"
    | "revocation";
  id: string;
}

/** The minute's tick has no field. `everything` asks for a pass over all markers, as after a restart. */
export interface ReconcilerEvent {
  work?: Work;
  everything?: boolean;
  hops?: number;
}

/** The key in a job's `parameters` that names its run. */
export const RUN_PARAMETER = "slotwiseRun";

/** The attribute that tells DynamoDB when it may delete an item, in seconds since 1970. */
export const TTL_ATTRIBUTE = "expires";

/** What a job prints before a report. */
export const REPORT_MARKER = "@slotwise";

/** Picks the lines that may be reports out of a CloudWatch log. */
export const REPORT_FILTER = `"${REPORT_MARKER}"`;

/** Every job's and job definition's name starts with this. */
export function jobNamePrefix(deployment: string): string {
  return `sw-${deployment}-`;
}

/** Variables that a job's host acts on or provides, where jobs are host processes. */
export const HOST_VARIABLES = {
  /** Also save stdout in `VALUE.out` and stderr in `VALUE.err`, appending; a node adds `.INDEX` before the ending. */
  logPrefix: "SLOTWISE_LOG_PREFIX",
  /** A free port, the same for all nodes of one job. */
  masterPort: "SLOTWISE_MASTER_PORT",
  /** The indexes of the cards that the job was granted, with commas. Its nodes share them out evenly, in order. */
  cards: "SLOTWISE_CARDS",
  /** The seconds between SIGTERM and SIGKILL, if the run names them. */
  grace: "SLOTWISE_GRACE",
  /** A folder that the host creates before the job starts. */
  output: "SLOTWISE_OUTPUT",
} as const;

/** The variable that tells a job where its copy of the uploaded folder is. */
export const UPLOAD_FOLDER_VARIABLE = "SLOTWISE_UPLOAD_DIR";

/** The JSON in a notification: SNS's `default` message, and the stdin of a local notify command. */
export interface Notification {
  subject: string;
  text: string;
  kind: "run" | "sweep" | "pipeline" | "firing" | "budget";
  id: string;
  name: string;
  status: string;
  reason: string | null;
  counts?: Record<string, number>;
  /** Of a sweep with a goal. */
  best?: { id: string; value: number };
}
