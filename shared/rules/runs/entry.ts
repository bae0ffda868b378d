import { type EndStatus, isFailure } from "../../contract/schema/status.ts";
import type { RunSet } from "../sets/set.ts";
import type { Origin } from "./entry-base.ts";
import type { Run } from "./run.ts";

export type Entry = Run | RunSet;

export interface EndedRun {
  id: string;
  /** Counts reruns. */
  generation: number;
  status: EndStatus;
  name: string;
  project?: string;
  tags: string[];
  origin?: Origin;
}

/** As opposed to being ended by a parent or by its set. */
export function hasFailedItself(step: Entry): boolean {
  return isFailure(step.status) && step.status !== "upstream-failed" && !(step.kind === "run" && step.endedBy);
}

export function projectOf(entry: Entry): string | undefined {
  return entry.kind === "run" ? entry.given.project : entry.project;
}
