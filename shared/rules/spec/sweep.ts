import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { draw, longDraws } from "./draw.ts";
import { mergeSpecs } from "./merge.ts";

/** The first of the fields that make a spec a sweep. */
export function sweepField(spec: Spec): "count" | "sweep" | "sample" | "trials" | undefined {
  if (spec.count !== undefined) return "count";
  if (spec.trials) return "trials";
  return (["sweep", "sample"] as const).find((field) => Object.keys(spec[field] ?? {}).length > 0);
}

export function isSweep(spec: Spec): boolean {
  return sweepField(spec) !== undefined;
}

export function isSampled({ sample = {} }: Spec): boolean {
  return Object.keys(sample).length > 0;
}

export function isSeeded(spec: Spec): boolean {
  return spec.seed ?? spec.seedBase !== undefined;
}

export function sweepSize(spec: Spec): number {
  return Object.entries(spec.sweep ?? {}).reduce(
    (size, [param, values]) => {
      if (values.length === 0) throw new Refusal(`sweep.${param}: expected at least one value`);
      return size * values.length;
    },
    (spec.count ?? 1) * (spec.trials?.length ?? 1),
  );
}

/** How many of a sweep's runs have to succeed, if it says. */
export function runsNeeded(spec: Spec): number | undefined {
  const { minSucceeded } = spec;
  if (typeof minSucceeded !== "string") return minSucceeded;
  // In whole millionths, because 1000 × 16.1 / 100 is a little over 161.
  return Math.ceil((sweepSize(spec) * Math.round(Number.parseFloat(minSucceeded) * 1e4)) / 1e6);
}

/**
 * The spec of a sweep's run. The trial changes slowest, then the first parameter, and the count repeats each combination.
 * Every run draws for itself, by its seed.
 */
export function sweepMember(spec: Spec, index: number, seedBase: number): Spec {
  let rest = Math.floor(index / (spec.count ?? 1));
  const chosen: [string, string][] = [];
  for (const [param, values] of Object.entries(spec.sweep ?? {}).reverse()) {
    chosen.unshift([param, values[rest % values.length] ?? ""]);
    rest = Math.floor(rest / values.length);
  }
  const seed = (spec.seedBase ?? seedBase) + index;
  const drawn = Object.entries(spec.sample ?? {}).map(([param, from]): [string, string] => [
    param,
    draw(from, seed, param),
  ]);
  return memberWith(spec, [...Object.entries(spec.trials?.[rest] ?? {}), ...chosen, ...drawn]);
}

/** A run that takes as much room as any, with the longest value of every parameter. If it is accepted, all of them are. */
export function largestMember(spec: Spec): Spec {
  const { params = {}, sweep = {}, sample = {}, trials = [] } = spec;
  const longest = new Map<string, string>();
  const offer = (param: string, values: string[]): void => {
    for (const value of values) {
      const known = longest.get(param);
      if (known === undefined || JSON.stringify(value).length > JSON.stringify(known).length) longest.set(param, value);
    }
  };
  for (const trial of trials) for (const [param, value] of Object.entries(trial)) offer(param, [value]);
  for (const [param, value] of Object.entries(params)) {
    if (longest.has(param) && trials.some((trial) => !Object.hasOwn(trial, param))) offer(param, [value]);
  }
  for (const [param, values] of Object.entries(sweep)) offer(param, values);
  for (const [param, from] of Object.entries(sample)) offer(param, longDraws(from));
  return memberWith(spec, [...longest]);
}

function memberWith(spec: Spec, params: [string, string][]): Spec {
  const { count, sweep, sample, trials, minSucceeded, notify, ...shared } = spec;
  if (isSampled(spec)) shared.seed ??= true;
  return params.length === 0 ? shared : mergeSpecs(shared, { params: Object.fromEntries(params) });
}
