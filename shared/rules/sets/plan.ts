import { DEFAULT_GROUP, type GroupDefaults } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Status } from "../../contract/schema/status.ts";
import { SECOND } from "../../contract/units.ts";
import { needsDecision } from "../decisions/reference.ts";
import type { Entry } from "../runs/entry.ts";
import type { Source } from "../runs/entry-base.ts";
import { nothingSpent, type Run } from "../runs/run.ts";
import { setLimitName } from "../scheduling/ledger.ts";
import { type QueueEntry, queueEntryOf } from "../scheduling/queue-entry.ts";
import { nameOf, plainNameOf } from "../spec/effective.ts";
import { stepSpec } from "../spec/steps.ts";
import { isSampled, isSeeded, isSweep, runsNeeded, sweepMember, sweepSize } from "../spec/sweep.ts";
import type { RunSet } from "./set.ts";

/** A checked submission. It never changes, and every entry of the submission follows from it alone. */
export interface Plan {
  id: string;
  spec: Spec;
  source: Source;
  /** The defaults of each group that it uses, at the time. */
  defaults: Record<string, GroupDefaults>;
  /** For runs that want a seed and name no base. */
  seedBase: number;
  /** A pipeline's steps, parents first. */
  steps: string[];
}

export function groupOf(spec: Spec): string {
  return spec.group ?? DEFAULT_GROUP;
}

interface Place {
  id: string;
  path: number[];
  after: string[];
  setLimits: string[];
  index?: number;
  needsDecision?: boolean;
}

/** The entry at a path of positions, as it is first stored: `[]` is the submission itself. */
export function plannedEntry(plan: Plan, path: number[]): Entry {
  let spec = plan.spec;
  let place: Place = { id: plan.id, path: [], after: spec.after ?? [], setLimits: [] };
  for (const position of path) {
    const setLimits = [...place.setLimits, ...(spec.maxConcurrent === undefined ? [] : [setLimitName(place.id)])];
    const within = { path: [...place.path, position], setLimits };
    if (spec.steps) {
      const step = plan.steps[position] ?? "";
      spec = stepSpec(spec, step);
      const after = spec.after?.length ? spec.after.map((parent) => `${plan.id}.${parent}`) : place.after;
      place = { ...within, id: `${plan.id}.${step}`, after, needsDecision: needsDecision(spec) || undefined };
    } else {
      spec = sweepMember(spec, position, plan.seedBase);
      place = { ...place, ...within, id: `${place.id}.${position}`, index: position };
    }
  }
  place.after = [...new Set(place.after)];
  return spec.steps || isSweep(spec) ? newSet(plan, spec, place) : newRun(plan, spec, place);
}

function firstStatus(spec: Spec, place: Place): Status {
  if (spec.hold) return "held";
  return place.after.length > 0 || place.needsDecision || spec.delay ? "waiting" : "queued";
}

function newRun(plan: Plan, spec: Spec, place: Place): Run {
  const { after, hold = false, maxConcurrent, ...given } = spec;
  const { createdAt } = plan.source;
  const status = firstStatus(spec, place);
  return {
    kind: "run",
    ...plan.source,
    ...place,
    version: 1,
    generation: 0,
    status,
    given,
    defaults: plan.defaults[groupOf(spec)] ?? {},
    seed: isSeeded(spec) ? (spec.seedBase ?? plan.seedBase) + (place.index ?? 0) : undefined,
    held: hold,
    cleared: 0,
    notBefore: spec.delay ? createdAt + spec.delay * SECOND : undefined,
    queuedAt: status === "queued" ? createdAt : undefined,
    ticket: 1,
    attempts: [],
    archived: 0,
    spent: nothingSpent(),
    cancelsSeen: 0,
    drivers: 0,
  };
}

function newSet(plan: Plan, spec: Spec, place: Place): RunSet {
  const steps = spec.steps ? plan.steps.map((step) => ({ step, spec: stepSpec(spec, step) })) : undefined;

  return {
    kind: steps ? "pipeline" : "sweep",
    ...plan.source,
    id: place.id,
    path: place.path,
    after: place.after,
    version: 1,
    generation: 0,
    status: "waiting",
    ...namesOf(spec),
    project: spec.project,
    tags: spec.tags ?? [],
    groups: [...new Set(steps?.map((each) => groupOf(each.spec)) ?? [groupOf(spec)])],
    notify: spec.notify,
    failFast: steps !== undefined && (spec.failFast ?? true),
    maxConcurrent: spec.maxConcurrent,
    goal: spec.goal,
    minSucceeded: runsNeeded(spec),
    seedBase: !steps && (isSeeded(spec) || isSampled(spec)) ? (spec.seedBase ?? plan.seedBase) : undefined,
    total: steps?.length ?? sweepSize(spec),
    initial: steps ? "waiting" : firstStatus(spec, place),
    sweepSteps: steps?.filter((each) => isSweep(each.spec)).map(({ step }) => step) ?? [],
    created: 0,
    cursor: 0,
    round: 0,
    outerRound: 0,
    placeholder: steps ? undefined : placeholderOf(plan, spec, place),
    cancels: 0,
  };
}

export function namesOf(spec: Spec): Pick<RunSet, "name" | "plainName"> {
  const [name, plainName] = [nameOf(spec), plainNameOf(spec)];
  return { name, plainName: plainName === name ? undefined : plainName };
}

/** Sorts just after the sweep's last member, and needs what they all need. */
function placeholderOf(plan: Plan, spec: Spec, place: Place): QueueEntry | undefined {
  if (firstStatus(spec, place) !== "queued") return undefined;
  const total = sweepSize(spec);
  const last = plannedEntry(plan, [...place.path, total - 1]);
  if (last.kind !== "run") return undefined;
  return { ...queueEntryOf({ ...last, path: [...place.path, total] }), id: place.id, isPlaceholder: true };
}

export function memberId(plan: Plan, set: RunSet, position: number): string {
  return `${set.id}.${set.kind === "pipeline" ? plan.steps[position] : position}`;
}

/** The entry that an id stands for, if the plan has it. */
export function plannedEntryById(plan: Plan, id: string): Entry | undefined {
  let entry = plannedEntry(plan, []);
  for (const part of id.split(".").slice(1)) {
    if (entry.kind === "run") return undefined;
    const position = entry.kind === "pipeline" ? plan.steps.indexOf(part) : Number(part);
    if (!(position >= 0 && position < entry.total)) return undefined;
    entry = plannedEntry(plan, [...entry.path, position]);
  }
  return entry;
}
