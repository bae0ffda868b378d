import { isEnded } from "../../contract/schema/status.ts";
import type { Entry } from "../runs/entry.ts";
import { runsAsAttempted } from "../runs/record.ts";
import type { Run } from "../runs/run.ts";
import { goalOf } from "./goal.ts";
import { resultOf } from "./reported.ts";

/** What a run has reported for its goal, if that is a finite number. */
export function scoreOf(entry: Entry): number | undefined {
  if (entry.kind !== "run" || entry.given.goal === undefined) return undefined;
  const value = resultOf(entry.reported, goalOf(entry.given.goal).name);
  return typeof value === "number" ? value : undefined;
}

export function isPruned(entry: Entry): boolean {
  if (entry.kind !== "run" || entry.status !== "skipped") return false;
  const latest = entry.attempts.at(-1);
  return latest?.verdict?.cause === "pruned" && latest.number >= firstCountedAttempt(entry);
}

/** What earlier attempts reported is void. */
export function firstCountedAttempt(run: Run): number {
  return run.resultsSince?.attempt ?? 1;
}

/** For a run that is done again and not just resumed, so that no old value can pass for a new one. */
export function voidResults(run: Run, rerun = run.rerun?.number ?? 0): void {
  run.reported = undefined;
  run.resultsSince = { attempt: attemptsMade(run) + 1, rerun: Math.max(rerun, run.resultsSince?.rerun ?? 0) };
}

function attemptsMade(run: Run): number {
  return run.archived + run.attempts.length;
}

export function hasCountedAttempt(run: Run): boolean {
  return attemptsMade(run) >= firstCountedAttempt(run);
}

/** The run that its results came from. An edit of a sweep also reaches the runs that have ended. */
export function asItRan(run: Run): Run {
  if (!isEnded(run.status) || !hasCountedAttempt(run)) return run;
  return runsAsAttempted(run, run.attempts.slice(-1)).get(attemptsMade(run)) ?? run;
}
