import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Goal } from "./goal.ts";
import type { PlacedPoint } from "./series.ts";

// Asynchronous successive halving: Li et al., "A System for Massively Parallel Hyperparameter Tuning", MLSys 2020.

export interface Ladder {
  first: number;
  factor: number;
}

/** The trials that have reached a rung, in the order that they did. A value of null was not finite. */
export type Rung = [index: number, value: number | null, firstAttempt?: number][];

/** The rung with a trial's first value, or undefined if it has that. One rerun can begin a trial anew twice, through two parents. */
export function withArrival(rung: Rung, index: number, value: number | null, firstAttempt: number): Rung | undefined {
  if (rung.some(([each, , since = 1]) => each === index && since >= firstAttempt)) return undefined;
  const others = rung.filter(([each]) => each !== index);
  return [...others, firstAttempt > 1 ? [index, value, firstAttempt] : [index, value]];
}

export function ladderOf({ prune, pruneAfter, pruneFactor }: Spec): Ladder | undefined {
  const isOn = prune ?? (pruneAfter !== undefined || pruneFactor !== undefined);
  return isOn ? { first: pruneAfter ?? 1, factor: pruneFactor ?? 3 } : undefined;
}

export function checkPruning(spec: Spec, isSweep: boolean): void {
  if (!ladderOf(spec)) return;
  if (spec.goal === undefined) throw new Refusal("prune: it needs a `goal` to judge by, such as max:acc");
  if (!isSweep) throw new Refusal("prune: it compares the runs of a sweep, and this is one run");
}

/** The highest rung at or below a step, from 0, or -1. */
function rungAt(step: number, { first, factor }: Ladder): number {
  let rung = -1;
  for (let next = first; next <= step; next *= factor) rung++;
  return rung;
}

export interface Arrival {
  rung: number;
  step: number;
  value: number | null;
}

/** A trial's first point at each rung above `judged`. One that leaps several rungs is judged once, at the highest. */
export function arrivalsIn(points: PlacedPoint[], ladder: Ladder, judged = -1): Arrival[] {
  const arrivals: Arrival[] = [];
  for (const { point } of points) {
    const [step, value] = point;
    const rung = rungAt(step, ladder);
    if (rung > (arrivals.at(-1)?.rung ?? judged)) arrivals.push({ rung, step, value });
  }
  return arrivals;
}

/** Why a trial stops at a rung that lists it. Only those before it count, so the answer never changes. */
export function lossAt(rung: Rung, index: number, { name, sign }: Goal, { factor }: Ladder): string | undefined {
  const rivals = rung.slice(0, rung.findIndex(([each]) => each === index) + 1);
  const value = rivals.at(-1)?.[1] ?? null;
  if (value === null) return `its ${name} was not finite`;
  const better = rivals.filter(([, other]) => other !== null && sign * other < sign * value).length;
  const passing = Math.max(1, Math.floor(rivals.length / factor));
  if (better < passing) return undefined;
  const best = passing === 1 ? "the best" : `among the best ${passing}`;
  return `its ${name} of ${Number(value.toPrecision(6))} was not ${best} of the ${rivals.length} so far`;
}
