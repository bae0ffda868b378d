import type { Status } from "../../contract/schema/status.ts";
import { attemptKey, attemptsOf, entryKey } from "../../ports/keys.ts";
import { drawNumber, type Stored, Table, type TablePorts } from "../../ports/table.ts";
import { noSuchAttempt } from "../../rules/runs/attempt.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setsAround } from "../../rules/runs/id.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";
import { type Barrier, barrierOf } from "../../rules/sets/barrier.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { entryFromFormat1 } from "../format-1.ts";

export const entries = new Table<Entry>("stateTable", entryFromFormat1);

export async function readEntry(ports: TablePorts, id: string): Promise<Stored<Entry> | undefined> {
  const stored = await entries.get(ports, entryKey(id));
  return stored?.value.removed ? undefined : stored;
}

export async function readEntries(ports: TablePorts, ids: string[]): Promise<Stored<Entry>[]> {
  return (await entries.getMany(ports, [...new Set(ids)].map(entryKey))).filter(({ value }) => !value.removed);
}

export function isRun(stored: Stored<Entry> | undefined): stored is Stored<Run> {
  return stored?.value.kind === "run";
}

export function isSet(stored: Stored<Entry> | undefined): stored is Stored<RunSet> {
  return stored !== undefined && stored.value.kind !== "run";
}

export async function readRun(ports: TablePorts, id: string): Promise<Stored<Run> | undefined> {
  const stored = await readEntry(ports, id);
  return isRun(stored) ? stored : undefined;
}

export async function readRuns(ports: TablePorts, ids: string[]): Promise<Map<string, Run>> {
  return new Map((await readEntries(ports, ids)).filter(isRun).map(({ value }) => [value.id, value]));
}

const archive = new Table<Attempt>();
const MOST_ATTEMPT_BYTES = 32 * 1024;

/**
 * Moves early attempts to items of their own, so that reruns can never outgrow the run's item. It takes a run as it was
 * stored: those attempts can no longer change, so a writer who stalls here overwrites them only with the same.
 */
export async function archiveAttempts(ports: TablePorts, run: Run): Promise<void> {
  if (run.attempts.length < 2 || JSON.stringify(run.attempts).length <= MOST_ATTEMPT_BYTES) return;
  const early = run.attempts.splice(0, run.attempts.length - 1);

  await archive.putMany(
    ports,
    early.map((value) => ({ key: attemptKey(run.id, value.number), value })),
  );
  run.archived += early.length;
}

export async function allAttempts(ports: TablePorts, run: Run): Promise<Attempt[]> {
  if (run.archived === 0) return run.attempts;
  const { pk, prefix } = attemptsOf(run.id);
  const early = await archive.all(ports, pk, { prefix });
  return [...early.slice(0, run.archived).map(({ value }) => value), ...run.attempts];
}

/** An attempt and those after it. Refuses a number that the run has not had. */
export async function attemptsFrom(ports: TablePorts, run: Run, number: number): Promise<[Attempt, ...Attempt[]]> {
  const known = number > run.archived ? run.attempts : await allAttempts(ports, run);
  const [first, ...later] = known.filter((attempt) => attempt.number >= number);
  if (!first) throw noSuchAttempt(run, number);
  return [first, ...later];
}

/** A live sweep or pipeline is always `waiting` here. */
export async function statusOf(ports: TablePorts, id: string): Promise<Status | undefined> {
  return (await readEntry(ports, id))?.value.status;
}

export async function drawRunId(ports: TablePorts): Promise<string> {
  return String(await drawNumber(ports, "runs"));
}

export async function readBarrier(ports: TablePorts, id: string): Promise<Barrier> {
  return barrierOf(id, await readEntries(ports, setsAround(id)));
}
