type Fields = Record<string, unknown>;

/** An `info` message is one sentence about one step, fit to print as it stands. */
export interface Log {
  info(message: string, fields?: Fields): void;
  warn(message: string, fields?: Fields): void;
  error(message: string, fields?: Fields): void;
}

export const METRICS_NAMESPACE = "Slotwise";

export type Metric = "RunsStarted" | "RunsSucceeded" | "RunsFailed" | "HostsLost" | "FiringsFailed" | "JobsStuck";
