import type { Entry } from "../rules/runs/entry.ts";
import type { Run } from "../rules/runs/run.ts";

// How items that format 1 stored are read today.

type Format1<T> = Omit<T, "generation"> & { life: number };

export function withGeneration<T extends { generation: number }>({ life, ...rest }: Format1<T>): T {
  return { ...rest, generation: life } as unknown as T;
}

export function entryFromFormat1({
  spreading,
  heard,
  ...rest
}: Format1<Entry> & { spreading?: boolean; heard?: Run["observed"] }): Entry {
  return { ...withGeneration<Entry>(rest), invalidating: spreading, ...(heard && { observed: heard }) };
}
