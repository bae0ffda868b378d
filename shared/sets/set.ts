import type { Driver, EntryBase, Rerun } from "../runs/entry.ts";
import type { Spec } from "../schema/spec.ts";
import type { Status } from "../schema/status.ts";

/** A sweep or a pipeline. While it is live its `status` is only `waiting`: its tally tells the rest. */
export interface RunSet extends EntryBase {
  kind: "sweep" | "pipeline";
  name: string;
  project?: string;
  tags: string[];
  /** The first is shown; all may hold its runs. */
  groups: string[];
  notify?: Spec["notify"];
  failFast: boolean;
  maxConcurrent?: number;
  total: number;
  /** The status of a member that the tally has not heard of. */
  initial: Status;
  /** The names of steps that are sweeps. */
  sweepSteps: string[];
  /** How many members, from the first, are surely stored. */
  created: number;
  /** The next member to create or review, while a walk over them is unfinished. */
  cursor?: number;
  /** Counts walks, and the walks of the pipeline around it that it has followed. */
  round: number;
  outerRound: number;
  /** When to walk again, for members that have no driver to wake them. */
  alarms: number[];
  cancels: number;
  /** The change that cancelled it, until it is rerun. */
  cancelledBy?: number;
  /** The step whose failure blocks new starts. */
  failure?: { step: string; at: number };
  resumed?: Rerun & { at: number };
  /** The console execution that waits for its end. */
  driver?: Driver;
}

export function sweepStepIds(set: RunSet): string[] {
  return set.sweepSteps.map((step) => `${set.id}.${step}`);
}
