import { isMap } from "./spec/merge.ts";

/** How to get from one JSON map to another. By key: `[]` removes it, `[value]` sets it, and a map patches what it holds. */
export interface Patch {
  [key: string]: [] | [unknown] | Patch;
}

type Fields = Record<string, unknown>;

function at(map: object, key: string): unknown {
  return Object.hasOwn(map, key) ? (map as Fields)[key] : undefined;
}

/** Undefined if they are the same. No part of it is much larger than that part of `to`. */
export function patchBetween(from: object, to: object): Patch | undefined {
  const steps = [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key) => {
    const step = stepBetween(at(from, key), at(to, key));
    return step ? [[key, step] as const] : [];
  });
  return steps.length > 0 ? Object.fromEntries(steps) : undefined;
}

function stepBetween(from: unknown, to: unknown): Patch[string] | undefined {
  if (JSON.stringify(from) === JSON.stringify(to)) return undefined;
  if (to === undefined) return [];
  if (!isMap(from) || !isMap(to)) return [to];
  const inner = patchBetween(from, to);
  return inner && JSON.stringify(inner).length > JSON.stringify(to).length ? [to] : inner;
}

export function patched<T extends object>(from: T, patch: Patch | undefined): T {
  if (!patch) return from;
  const to = { ...from } as Fields;
  for (const [key, step] of Object.entries(patch)) {
    if (!Array.isArray(step)) to[key] = patched(to[key] as Fields, step);
    else if (step.length === 0) delete to[key];
    else to[key] = step[0];
  }
  return to as T;
}
