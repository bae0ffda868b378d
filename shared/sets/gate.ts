import { stop } from "../runs/decide.ts";
import type { Entry, Rerun } from "../runs/entry.ts";
import { setsAround } from "../runs/id.ts";
import { openAttempt, type Run } from "../runs/run.ts";
import { isSet, readEntries } from "../runs/store.ts";
import { isEnded } from "../schema/status.ts";
import type { Store, Stored } from "../store/table.ts";
import type { RunSet } from "./set.ts";

/** What the sets around a run say about it. One write to a set bars all its runs, before any of them is touched. */
export interface Gate {
  cancels: number;
  /** The latest change that cancelled one of them, or 0. */
  cancelledBy: number;
  failure?: RunSet["failure"];
  resumed?: RunSet["resumed"];
  /** A walk is carrying this to the runs. */
  walking: boolean;
  /** The submission is being cleaned or has been, so this run is a stray of a writer who stalled. */
  removing: boolean;
}

export function gateOf(id: string, known: Stored<Entry>[]): Gate {
  const around = setsAround(id);
  const sets = known.filter(isSet).flatMap(({ value }) => (around.includes(value.id) ? [value] : []));
  return {
    cancels: sets.reduce((sum, set) => sum + set.cancels, 0),
    cancelledBy: Math.max(0, ...sets.map((set) => set.cancelledBy ?? 0)),
    failure: sets.find((set) => set.failure)?.failure,
    resumed: sets.find((set) => set.resumed)?.resumed,
    walking: sets.some((set) => set.cursor !== undefined),
    removing: around.length > 0 && !sets.some((set) => set.id === around[0] && !set.removing),
  };
}

export async function readGate(store: Store, id: string): Promise<Gate> {
  return gateOf(id, await readEntries(store, setsAround(id)));
}

export function isCancelled(run: Run, gate: Gate): boolean {
  return gate.removing || gate.cancels > run.cancelsSeen;
}

/** A rerun lifts the cancels and the failure that came before it. It may take effect late, after another cancel. */
export function liftBars(run: Run, gate: Gate, rerun: Rerun, now: number): void {
  run.rerun = rerun.number > (run.rerun?.number ?? 0) ? { number: rerun.number, force: rerun.force } : run.rerun;
  run.endedBy = undefined;
  run.blockedAt = undefined;
  run.revivedAt = now;
  if (gate.cancelledBy <= (run.rerun?.number ?? 0)) run.cancelsSeen = gate.cancels;
}

export function isBarred(run: Run, gate: Gate): boolean {
  return isCancelled(run, gate) || (gate.failure !== undefined && gate.failure.at >= (run.revivedAt ?? 0));
}

/** A cancel stops everything. A failed step only blocks new starts. */
export function applyGate(run: Run, gate: Gate, now: number): void {
  if (isEnded(run.status)) return;
  // This write stops anyone who is about to end the run for the failure that was lifted.
  if (gate.resumed && !gate.failure) run.revivedAt = Math.max(run.revivedAt ?? 0, gate.resumed.at);
  if (!isBarred(run, gate)) return;
  if (isCancelled(run, gate)) {
    run.endedBy = "cancel";
    stop(run, "cancelled", "it was cancelled", now);
  } else if (!openAttempt(run)) {
    run.endedBy = "fail-fast";
    run.blockedAt = gate.failure?.at;
    stop(run, "cancelled", `step ${gate.failure?.step} did not succeed, and failFast blocks new starts`, now);
  }
}
