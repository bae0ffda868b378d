import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { mergeSpecs } from "./merge.ts";

export function isSweep(spec: Spec): boolean {
  return spec.count !== undefined || Object.keys(spec.sweep ?? {}).length > 0;
}

export function isSeeded(spec: Spec): boolean {
  return spec.seed ?? spec.seedBase !== undefined;
}

export function sweepSize(spec: Spec): number {
  return Object.entries(spec.sweep ?? {}).reduce((size, [param, values]) => {
    if (values.length === 0) throw new Refusal(`sweep.${param}: expected at least one value`);
    return size * values.length;
  }, spec.count ?? 1);
}

/** The spec of a sweep's run. The first parameter changes slowest, and the count repeats each combination. */
export function sweepMember(spec: Spec, index: number): Spec {
  let rest = Math.floor(index / (spec.count ?? 1));
  const chosen: [string, string][] = [];
  for (const [param, values] of Object.entries(spec.sweep ?? {}).reverse()) {
    chosen.unshift([param, values[rest % values.length] ?? ""]);
    rest = Math.floor(rest / values.length);
  }
  return memberWith(spec, chosen);
}

/** The run that takes the most room. If it is accepted, all of them are. */
export function largestMember(spec: Spec): Spec {
  const length = (value: string): number => JSON.stringify(value).length;
  const longest = (values: string[]): string => values.reduce((a, b) => (length(b) > length(a) ? b : a), "");
  return memberWith(
    spec,
    Object.entries(spec.sweep ?? {}).map(([param, values]) => [param, longest(values)]),
  );
}

function memberWith({ count, sweep, notify, ...shared }: Spec, params: [string, string][]): Spec {
  return params.length === 0 ? shared : mergeSpecs(shared, { params: Object.fromEntries(params) });
}
