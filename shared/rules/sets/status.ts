import { END_STATUSES, isActive, isEnded, isSuccess, type Status } from "../../contract/schema/status.ts";
import type { Entry } from "../runs/entry.ts";
import type { RunSet } from "./set.ts";

export type Counts = Partial<Record<Status, number>>;

/** A member that is invalidating counts as live, so that its set cannot miss a generation, however short. */
export function talliedStatus(entry: Entry): Status {
  return isActive(entry.status) || (entry.invalidating && isEnded(entry.status)) ? "running" : entry.status;
}

export function countStatuses(statuses: Status[]): Counts {
  const counts: Counts = {};
  for (const status of statuses) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

const MOST_TELLING_FIRST = [
  "running",
  "queued",
  "held",
  "waiting",
  "failed",
  "timed-out",
  "cancelled",
  "upstream-failed",
  "succeeded",
] as const;

/** The status that stands for a whole set. It is live while any member is. */
export function overallStatus(set: RunSet, counts: Counts): Status {
  const status = MOST_TELLING_FIRST.find((each) => counts[each]) ?? "skipped";
  return isEnded(status) && set.cancelledBy !== undefined && counts.cancelled ? "cancelled" : status;
}

export function endReason(set: RunSet, counts: Counts): string | undefined {
  const bad = END_STATUSES.filter((status) => !isSuccess(status) && counts[status]);
  if (bad.length === 0) return undefined;
  const parts = bad.map((status) => `${counts[status]} ${status}`).join(", ");
  return `${parts} of ${set.total} ${set.kind === "sweep" ? "runs" : "steps"}`;
}
