import type { Entry } from "../rules/runs/entry.ts";
import { openAttempt, type Run, specOf } from "../rules/runs/run.ts";

// How items that format 1 stored are read today.

type Format1<T> = Omit<T, "generation"> & { life: number };

export function withGeneration<T extends { generation: number }>({ life, ...rest }: Format1<T>): T {
  return { ...rest, generation: life } as unknown as T;
}

export function entryFromFormat1({
  spreading,
  heard,
  alarms,
  ...rest
}: Format1<Entry> & { spreading?: boolean; heard?: Run["observed"]; alarms?: number[] }): Entry {
  const entry = { ...withGeneration<Entry>(rest), invalidating: spreading };
  if (entry.kind !== "run") return entry;
  const attempt = openAttempt(entry);
  // Every job was submitted with a backstop, on one machine too.
  if (attempt) attempt.longestTimeout = specOf(entry).timeout;
  return { ...entry, observed: heard };
}
