import type { Spec } from "../../contract/schema/spec.ts";
import { isEnded, isSuccess, type Status } from "../../contract/schema/status.ts";
import type { Driver, EntryBase, Rerun } from "../runs/entry-base.ts";
import type { QueueEntry } from "../scheduling/queue-entry.ts";

/** A sweep or a pipeline. While it is live its `status` is only `waiting`: its tally tells the rest. */
export interface RunSet extends EntryBase {
  kind: "sweep" | "pipeline";
  name: string;
  /** What triggers know it by, if that is not its name. */
  plainName?: string;
  project?: string;
  tags: string[];
  /** The first is shown; all may hold its runs. */
  groups: string[];
  notify?: Spec["notify"];
  failFast: boolean;
  maxConcurrent?: number;
  goal?: string;
  /** As a number of runs. */
  minSucceeded?: number;
  /** Its pipeline ended some of its runs, so `minSucceeded` does not apply. */
  cutShort?: boolean;
  /** Of a sweep whose runs have seeds or draws. */
  seedBase?: number;
  total: number;
  /** The status of a member that the tally has not heard of. */
  initial: Status;
  /** The names of steps that are sweeps. */
  sweepSteps: string[];
  /** How many members, from the first, are surely stored. */
  created: number;
  /** The next member to create or review, while an expansion or resync is unfinished. */
  cursor?: number;
  /** Counts resyncs, and those of the pipeline around it that it has followed. */
  round: number;
  outerRound: number;
  /** Keeps the place in the queue of a sweep's members, until all are created. */
  placeholder?: QueueEntry;
  cancels: number;
  /** The change that cancelled it, until it is rerun. */
  cancelledBy?: number;
  /** Who asked for the latest cancel. */
  canceller?: string;
  /** The step whose failure blocks new starts. */
  failure?: { step: string; at: number };
  resumed?: Rerun & { at: number };
  /** The console execution that waits for its end. */
  driver?: Driver;
}

export function sweepStepIds(set: RunSet): string[] {
  return set.sweepSteps.map((step) => `${set.id}.${step}`);
}

export function reopen(set: RunSet): void {
  if (!isEnded(set.status)) return;
  set.bypassed = undefined;
  Object.assign(set, { status: "waiting", reason: undefined, endedAt: undefined, generation: set.generation + 1 });
}

/** Has every member reviewed. The caller then runs `expandSet`, and a marker covers a crash before that. */
export function beginResync(set: RunSet): void {
  set.cursor = 0;
  set.round++;
}

export function noteRerun(set: RunSet, rerun: Rerun | undefined): void {
  if (!rerun || rerun.number <= (set.rerun?.number ?? 0)) return;
  set.rerun = rerun;
  if ((set.cancelledBy ?? 0) < rerun.number) set.cancelledBy = undefined;
}

/** Lifts the bar. The resync that this begins revives the steps that it blocked. */
export function resume(pipeline: RunSet, rerunNumber: number, now: number, fresh?: boolean): void {
  const { failure, resumed } = pipeline;
  const at = Math.max(now, (failure?.at ?? 0) + 1);
  pipeline.resumed = { number: Math.max(rerunNumber, resumed?.number ?? 0), force: false, ...(fresh && { fresh }), at };
  pipeline.failure = undefined;
  if (!failure || isSuccess(pipeline.status)) return;
  reopen(pipeline);
  beginResync(pipeline);
}
