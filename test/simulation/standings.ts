import type { Value } from "../../shared/rules/results/value.ts";
import type { Run } from "../../shared/rules/runs/run.ts";

// How trials compare, written apart from the scheduler's rules. Every simulated goal is about `acc`.

/** Lower is better, and NaN is worst. */
export function costOf({ given }: Run, value: Value | null | undefined): number {
  if (typeof value !== "number") return Number.POSITIVE_INFINITY;
  return given.goal === "min:acc" ? value : -value;
}

/** Of an ended trial: those that succeeded come first, then the others, then NaN, and last those without a result. */
export function standingOf(run: Run): [tier: number, cost: number] {
  const value = run.reported?.values.acc?.value;
  if (typeof value === "number") return [run.status === "succeeded" ? 0 : 1, costOf(run, value)];
  return [value === undefined ? 3 : 2, 0];
}

/** The ended trials that share the first place, by index. */
export function leadersOf(runs: Run[]): Run[] {
  const racing = runs.filter((run) => standingOf(run)[0] === 0);
  const least = Math.min(...racing.map((run) => standingOf(run)[1]));
  return racing.filter((run) => standingOf(run)[1] === least).sort((a, b) => (a.index ?? 0) - (b.index ?? 0));
}
