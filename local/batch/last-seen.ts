import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SECOND } from "../../shared/contract/units.ts";

// A job that goes down with the machine leaves no time of its end, and must not be charged for the downtime.

/** A little more than the time between two notes. */
const WATCHED_WITHIN = 5 * SECOND;

export function noteAlive(folder: string): void {
  writeFileSync(join(folder, "seen"), "");
}

/** When a job that is gone last gave a sign of life, or now if it has been watched until now. */
export function lastSeen(folder: string, logFile: string, startedAt = 0): number {
  const times = [join(folder, "seen"), logFile].map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  const last = Math.round(Math.max(startedAt, ...times));
  return Date.now() - last > WATCHED_WITHIN ? last : Date.now();
}
