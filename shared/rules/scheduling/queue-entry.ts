import type { Spec } from "../../contract/schema/spec.ts";
import { hashOf } from "../hash.ts";
import { claimOf } from "../runs/attempt.ts";
import { rootOf } from "../runs/id.ts";
import { userOf } from "../runs/owner.ts";
import { type Claim, indexOf, type Run, specOf } from "../runs/run.ts";
import { sortable } from "../sortable.ts";
import { isHere, workersOf } from "../spec/effective.ts";
import { fill } from "../spec/templates.ts";
import { poolId, setBehind } from "./ledger.ts";

/** What one job of a run needs. */
export interface JobNeeds extends Pick<Spec, "gpuMemory" | "gpuType" | "nodes"> {
  slots: number;
  /** Per node. */
  gpus: number;
  /** The run's own `CUDA_VISIBLE_DEVICES`, with all but `{{slot}}` filled in. null hides an inherited one. */
  devices?: string | null;
}

/** A hint that a run is queued, with all that it takes to schedule it. The run's own item decides. */
export interface QueueEntry extends Claim {
  id: string;
  /** Sorts by priority, then age, across groups too. */
  order: string;
  user?: string;
  isNamed?: boolean;
  project?: string;
  /** Those that run here. */
  jobs: JobNeeds[];
  /** It is charged for GPUs at a peer. */
  hasPeerGpus?: boolean;
  /** Seconds. */
  timeout: number;
  grace?: number;
  preemptible?: boolean;
  isSweepMember?: boolean;
  /** Runs have been stopped for it, so it keeps its turn however the scores change. Only the queue knows this. */
  isPromised?: boolean;
  /** It stands for the members that the sweep `id` has yet to create, and keeps their place. */
  isPlaceholder?: boolean;
}

export const HIGHEST_PRIORITY = 1_000_000;

function orderOf(run: Pick<Run, "id" | "path" | "given">): string {
  const age = [sortable(rootOf(run.id)), ...run.path.map((position) => sortable(position, 5))].join(".");
  return withPriority(`#${age}`, run.given.priority ?? 0);
}

export function withPriority(order: string, priority: number): string {
  return sortable(HIGHEST_PRIORITY - priority, 7) + order.slice(order.indexOf("#"));
}

export function priorityIn(order: string): number {
  return HIGHEST_PRIORITY - Number.parseInt(order, 10);
}

export function queueEntryOf(run: Run): QueueEntry {
  const { timeout, grace, preemptible } = specOf(run);
  const workers = workersOf(run.given, run.defaults);
  const jobs = workers.filter(isHere).map(({ spec }): JobNeeds => {
    const { slots, gpus, gpuMemory, gpuType, nodes, env, params = {} } = spec;
    const devices = env?.CUDA_VISIBLE_DEVICES;
    const values = { index: indexOf(run) ?? 0, seed: run.seed, params, inputs: run.inputs };
    return { slots, gpus, gpuMemory, gpuType, nodes, devices: devices && fill(devices, values) };
  });
  const isSweepMember = run.index !== undefined || undefined;
  const owner = { user: userOf(run), isNamed: run.isNamed || undefined, project: run.given.project };
  return {
    hasPeerGpus: (run.given.at !== undefined && specOf(run).gpus > 0) || undefined,
    ...claimOf(run),
    id: run.id,
    order: orderOf(run),
    ...owner,
    jobs,
    timeout,
    grace,
    preemptible,
    isSweepMember,
  };
}

export function slotsOf({ jobs }: QueueEntry): number {
  return jobs.reduce((sum, job) => sum + job.slots, 0);
}

export function gpusOf({ jobs }: Pick<QueueEntry, "jobs">): number {
  return jobs.reduce((sum, job) => sum + job.gpus * (job.nodes ?? 1), 0);
}

/** What all runs in one lane have in common. A named user has lanes of their own. */
export type LaneNeeds = Pick<QueueEntry, "group" | "limits" | "jobs" | "preemptible" | "user" | "isNamed">;

export function laneNeedsOf(entry: QueueEntry): LaneNeeds {
  const { group, jobs, preemptible, user, isNamed } = entry;
  const limits = Object.fromEntries(namedLimits(entry).map((name) => [name, entry.limits[name] ?? 0]));
  return { group, limits, jobs, preemptible, ...(isNamed && { user, isNamed }) };
}

/** The limits that it names, without those that stand for `maxConcurrent`. */
function namedLimits({ limits }: LaneNeeds): string[] {
  return Object.keys(limits)
    .filter((name) => !setBehind(poolId("limit", name)))
    .sort();
}

/**
 * A lane holds the runs that need the same, so whatever stops its head stops all of it. It is a path, so that all lanes
 * that need a GPU, or one limit, lie together. `maxConcurrent` makes no lane, since a set's runs lie together anyway.
 */
export function laneOf(entry: LaneNeeds): string[] {
  const names = namedLimits(entry);
  const weights = names.map((name) => entry.limits[name]);
  return [
    gpusOf(entry) > 0 ? "gpu" : "cpu",
    ...names,
    `=${hashOf([weights, entry.jobs, entry.preemptible ?? false], 12)}`,
  ];
}

/** The order of the sweep that it is a member of, or else its own. */
export function sweepOrderOf({ order, isSweepMember }: QueueEntry): string {
  return isSweepMember ? order.slice(0, order.lastIndexOf(".")) : order;
}
