export const LIVE_STATUSES = ["held", "waiting", "queued", "starting", "running", "stopping"] as const;
export const END_STATUSES = ["succeeded", "skipped", "failed", "timed-out", "cancelled", "upstream-failed"] as const;
export const STATUSES = [...LIVE_STATUSES, ...END_STATUSES] as const;

export type LiveStatus = (typeof LIVE_STATUSES)[number];
export type EndStatus = (typeof END_STATUSES)[number];
export type Status = LiveStatus | EndStatus;

export function isEnded(status: Status): status is EndStatus {
  return (END_STATUSES as readonly Status[]).includes(status);
}

/** Whether a run in this status holds slots. */
export function isActive(status: Status): boolean {
  return status === "starting" || status === "running" || status === "stopping";
}

/** Whether what comes after may start. */
export function isSuccess(status: Status): boolean {
  return status === "succeeded" || status === "skipped";
}

export function isFailure(status: Status): boolean {
  return isEnded(status) && !isSuccess(status);
}
