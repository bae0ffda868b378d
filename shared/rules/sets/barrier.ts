import { isEnded } from "../../contract/schema/status.ts";
import { cancel, stop } from "../runs/decide.ts";
import type { Entry } from "../runs/entry.ts";
import type { Rerun } from "../runs/entry-base.ts";
import { setsAround } from "../runs/id.ts";
import { openAttempt, type Run } from "../runs/run.ts";
import type { RunSet } from "./set.ts";

/** What the sets around a run say about it. One write to a set bars all its runs, before any of them is touched. */
export interface Barrier {
  cancels: number;
  /** The latest change that cancelled one of them, or 0. */
  cancelledBy: number;
  canceller?: string;
  failure?: RunSet["failure"];
  resumed?: RunSet["resumed"];
  /** A resync is carrying this to the runs. */
  resyncing: boolean;
  /** The submission is being cleaned or has been, so this run is a stray of a writer who stalled. */
  removing: boolean;
}

export function barrierOf(id: string, known: { value: Entry }[]): Barrier {
  const around = setsAround(id);
  const sets = known.flatMap(({ value }) => (value.kind !== "run" && around.includes(value.id) ? [value] : []));
  const cancelledBy = Math.max(0, ...sets.map((set) => set.cancelledBy ?? 0));
  return {
    cancels: sets.reduce((sum, set) => sum + set.cancels, 0),
    cancelledBy,
    canceller: sets.find((set) => set.canceller && (set.cancelledBy ?? 0) === cancelledBy)?.canceller,
    failure: sets.find((set) => set.failure)?.failure,
    resumed: sets.find((set) => set.resumed)?.resumed,
    resyncing: sets.some((set) => set.cursor !== undefined),
    removing: around.length > 0 && !sets.some((set) => set.id === around[0] && !set.removing),
  };
}

export function isCancelled(run: Run, barrier: Barrier): boolean {
  return barrier.removing || (barrier.cancels > run.cancelsSeen && !hasOvertaken(run, barrier));
}

/** A cancel may take effect late too. It then spares the runs of a later rerun, and only those. */
function hasOvertaken({ rerun }: Run, { cancelledBy }: Barrier): boolean {
  return cancelledBy > 0 && (rerun?.number ?? 0) > cancelledBy;
}

/** A rerun lifts the cancels and the failure that came before it. It may take effect late, after another cancel. */
export function liftBars(run: Run, barrier: Barrier, rerun: Rerun, now: number): void {
  const { number, force, fresh } = rerun;
  if (number > (run.rerun?.number ?? 0)) run.rerun = { number, force, ...(fresh && { fresh }) };
  run.endedBy = undefined;
  run.canceller = undefined;
  run.blockedAt = undefined;
  run.revivedAt = now;
  if (barrier.cancelledBy <= (run.rerun?.number ?? 0)) run.cancelsSeen = barrier.cancels;
}

export function isBarred(run: Run, barrier: Barrier): boolean {
  if (run.given.always) return isCancelled(run, barrier);
  return isCancelled(run, barrier) || (barrier.failure !== undefined && barrier.failure.at >= (run.revivedAt ?? 0));
}

/** A cancel stops everything. A failed step only blocks new starts, and not those with `always`. */
export function applyBarrier(run: Run, barrier: Barrier, now: number): void {
  if (isEnded(run.status)) return;
  if (hasOvertaken(run, barrier)) run.cancelsSeen = Math.max(run.cancelsSeen, barrier.cancels);
  // This write stops anyone who is about to end the run for the failure that was lifted.
  if (barrier.resumed && !barrier.failure) run.revivedAt = Math.max(run.revivedAt ?? 0, barrier.resumed.at);
  if (!isBarred(run, barrier)) return;
  if (isCancelled(run, barrier)) {
    run.endedBy = "cancel";
    cancel(run, barrier.canceller, "it was cancelled", now);
  } else if (!openAttempt(run)) {
    run.endedBy = "fail-fast";
    run.blockedAt = barrier.failure?.at;
    stop(run, "cancelled", `step ${barrier.failure?.step} did not succeed, and failFast blocks new starts`, now);
  }
}
