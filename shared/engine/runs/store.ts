import type { Status } from "../../contract/schema/status.ts";
import { drawNumber } from "../../ports/counters.ts";
import { type Key, type Store, type Stored, Table } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf, setsAround, sortableId } from "../../rules/runs/id.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";
import type { Barrier } from "../../rules/sets/barrier.ts";
import { barrierOf } from "../../rules/sets/barrier.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { sortable } from "../../rules/sortable.ts";

export const SUBMISSIONS = "runs";

/** The partitions that belong to one submission alone, and go when it is cleaned. */
export const PARTS = ["members", "edges", "tally", "attempts", "plan"] as const;

export function partOf(part: (typeof PARTS)[number], id: string): string {
  return `${part}#${rootOf(id)}`;
}

export const entries = new Table<Entry>();

export function entryKey(id: string): Key {
  return { pk: id.includes(".") ? partOf("members", id) : SUBMISSIONS, sk: sortableId(id) };
}

export async function readEntry(store: Store, id: string): Promise<Stored<Entry> | undefined> {
  const stored = await entries.get(store, entryKey(id));
  return stored?.value.removed ? undefined : stored;
}

export async function readEntries(store: Store, ids: string[]): Promise<Stored<Entry>[]> {
  return (await entries.getMany(store, [...new Set(ids)].map(entryKey))).filter(({ value }) => !value.removed);
}

export function isRun(stored: Stored<Entry> | undefined): stored is Stored<Run> {
  return stored?.value.kind === "run";
}

export function isSet(stored: Stored<Entry> | undefined): stored is Stored<RunSet> {
  return stored !== undefined && stored.value.kind !== "run";
}

export async function readRun(store: Store, id: string): Promise<Stored<Run> | undefined> {
  const stored = await readEntry(store, id);
  return isRun(stored) ? stored : undefined;
}

export async function readRuns(store: Store, ids: string[]): Promise<Map<string, Run>> {
  return new Map((await readEntries(store, ids)).filter(isRun).map(({ value }) => [value.id, value]));
}

const archive = new Table<Attempt>();
const MOST_ATTEMPT_BYTES = 32 * 1024;

/** Moves early attempts to items of their own, so that reruns can never outgrow the run's item. */
export async function archiveAttempts(store: Store, run: Run): Promise<void> {
  if (run.attempts.length < 2 || JSON.stringify(run.attempts).length <= MOST_ATTEMPT_BYTES) return;
  const early = run.attempts.splice(0, run.attempts.length - 1);
  const pk = partOf("attempts", run.id);
  await archive.putMany(
    store,
    early.map((value) => ({ key: { pk, sk: `${run.id}#${sortable(value.number)}` }, value })),
  );
  run.archived += early.length;
}

export async function allAttempts(store: Store, run: Run): Promise<Attempt[]> {
  if (run.archived === 0) return run.attempts;
  const early = await archive.all(store, partOf("attempts", run.id), { prefix: `${run.id}#` });
  return [...early.slice(0, run.archived).map(({ value }) => value), ...run.attempts];
}

/** A live sweep or pipeline is always `waiting` here. */
export async function statusOf(store: Store, id: string): Promise<Status | undefined> {
  return (await readEntry(store, id))?.value.status;
}

export async function drawRunId(store: Store): Promise<string> {
  return String(await drawNumber(store, "runs"));
}

export async function readBarrier(store: Store, id: string): Promise<Barrier> {
  return barrierOf(id, await readEntries(store, setsAround(id)));
}
