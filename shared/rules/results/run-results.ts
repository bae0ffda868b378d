import type { Entry } from "../runs/entry.ts";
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
export function voidResults(run: Run): void {
  run.reported = undefined;
  run.resultsSince = { attempt: run.archived + run.attempts.length + 1, rerun: run.rerun?.number ?? 0 };
}
