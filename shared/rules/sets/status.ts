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

/** Whether all of a sweep's runs have ended, and enough of them well. Runs that were only skipped leave no result. */
export function hasEnough({ minSucceeded, total }: RunSet, counts: Counts): boolean {
  const { succeeded = 0, skipped = 0, failed = 0, cancelled = 0, "timed-out": timedOut = 0 } = counts;
  const allHadTheirTurn = succeeded + skipped + failed + cancelled + timedOut === total;
  return minSucceeded !== undefined && allHadTheirTurn && succeeded > 0 && succeeded + skipped >= minSucceeded;
}

function isCancelledWhole(set: RunSet, counts: Counts): boolean {
  return set.cancelledBy !== undefined && Boolean(counts.cancelled);
}

/** The status that stands for a whole set. It is live while any member is. */
export function overallStatus(set: RunSet, counts: Counts): Status {
  const status = MOST_TELLING_FIRST.find((each) => counts[each]) ?? "skipped";
  if (isEnded(status) && isCancelledWhole(set, counts)) return "cancelled";
  return hasEnough(set, counts) && !set.cutShort ? "succeeded" : status;
}

export function endReason(set: RunSet, counts: Counts): string | undefined {
  const bad = END_STATUSES.filter((status) => !isSuccess(status) && counts[status]);
  if (bad.length === 0) return undefined;
  const parts = bad.map((status) => `${counts[status]} ${status}`).join(", ");
  return `${parts} of ${set.total} ${set.kind === "sweep" ? "runs" : "steps"}${needText(set, counts)}`;
}

function needText(set: RunSet, counts: Counts): string {
  const { minSucceeded, cutShort } = set;
  if (minSucceeded === undefined || cutShort || isCancelledWhole(set, counts) || counts["upstream-failed"]) return "";
  const { succeeded = 0, skipped = 0 } = counts;
  if (succeeded === 0) return `; ${minSucceeded} had to succeed, and none did`;
  const did = `${succeeded + skipped} did${skipped > 0 ? `, counting ${skipped} pruned or skipped` : ""}`;
  return `; ${minSucceeded} had to succeed, and ${hasEnough(set, counts) ? "" : "only "}${did}`;
}
