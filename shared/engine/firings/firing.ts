import type { FiringView } from "../../contract/api/schedule-views.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { Overlap, ResolverAnswer, TriggerEvent } from "../../contract/schema/schedule.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { firingKey } from "../../ports/keys.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import type { Author } from "../../rules/people/principal.ts";
import type { OverlapState } from "../../rules/schedules/overlap.ts";
import { formatTime } from "../../rules/schedules/zones.ts";
import { withGeneration } from "../format-1.ts";

/** A firing only ever moves down this list, except that an invoke which Lambda refused returns to `admitted`. */
export type Progress =
  | { stage: "new" }
  | { stage: "buffered" }
  | { stage: "admitted" }
  /** Only the writer of this stage calls the user's resolver. */
  | { stage: "resolving"; resolver: string; deadline: number }
  | { stage: "answered"; answer: ResolverAnswer }
  | { stage: "resolved"; taskId: string; runId: string; spec: Spec; author?: Author }
  | { stage: "started"; taskId: string; runId: string }
  /** `revivable` says that no resolver was asked, so that a backfill may still carry it out. */
  | { stage: "skipped"; reason: string; revivable?: boolean }
  | { stage: "failed"; reason: string; taskId?: string };

export interface Firing {
  /** `NAME@TIME`, and `~HASH` after that where something other than the time tells it from other firings. */
  id: string;
  schedule: string;
  scheduledTime: number;
  source: FiringView["source"];
  receivedAt: number;
  event?: TriggerEvent;
  /** How many firings led to this one through triggers. */
  depth: number;
  backfill?: { id: string; overlap: Overlap };
  /** How often a backfill has revived it. */
  generation: number;
  progress: Progress;
  /** It has ended, and has been counted and has let the next firing go. */
  closed?: boolean;
}

export const firings = new Table<Firing>("stateTable", withGeneration<Firing>);

export function isFiringId(id: string): boolean {
  return /^[\w.-]{1,64}@[\w:.~-]{1,64}$/.test(id);
}

export async function findFiring(ports: TablePorts, id: string): Promise<Stored<Firing>> {
  const stored = isFiringId(id) ? await firings.get(ports, firingKey(id)) : undefined;
  if (!stored) throw new Refusal(`unknown firing ${quote(id)}`, "not-found");
  return stored;
}

export function statusOfFiring({ progress: { stage } }: Firing): FiringView["status"] {
  return stage === "buffered" || stage === "started" || stage === "skipped" || stage === "failed" ? stage : "pending";
}

export function hasEnded({ progress: { stage } }: Firing): boolean {
  return stage === "started" || stage === "skipped" || stage === "failed";
}

export function viewOfFiring(firing: Firing): FiringView {
  const { id, schedule, source, progress } = firing;
  return {
    id,
    schedule,
    scheduledTime: formatTime(firing.scheduledTime),
    source,
    status: statusOfFiring(firing),
    taskId: "taskId" in progress ? (progress.taskId ?? null) : null,
    runId: progress.stage === "started" ? progress.runId : null,
    reason: "reason" in progress ? progress.reason : null,
  };
}

export const overlapStates = new Table<OverlapState>();
