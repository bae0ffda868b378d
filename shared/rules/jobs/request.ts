import { Refusal } from "../../contract/errors.ts";
import type { Settings } from "../../contract/settings.ts";
import { type Attempt, indexOf, type Run } from "../runs/run.ts";
import { type EffectiveSpec, workersOf } from "../spec/effective.ts";
import { checkMounts } from "../spec/folders.ts";
import type { Launch } from "../spec/launch.ts";
import { type Placement, place } from "../spec/placement.ts";
import type { Job } from "./job.ts";

export function launchOf(
  run: Run,
  attempt: Pick<Attempt, "number" | "inherited" | "inputs">,
  job: Pick<Job, "party" | "rank" | "slots" | "cards">,
): Launch {
  const worker = workersOf(run.given, run.defaults).find(({ party, rank }) => party === job.party && rank === job.rank);
  if (!worker) throw new Refusal(`the run has no party ${job.party}`);
  return {
    runId: run.id,
    attempt: attempt.number,
    worker,
    slots: job.slots,
    cards: job.cards,
    inherited: attempt.inherited ?? { all: {}, group: {}, slots: {} },
    taskId: run.taskId ?? run.hosted?.whole?.taskId,
    scheduledTime: run.origin?.scheduledTime ?? run.hosted?.whole?.scheduledTime,
    index: indexOf(run),
    seed: run.seed,
    hosted: run.hosted,
    inputs: attempt.inputs,
  };
}

/** `steps` counts the out-of-memory kills that `retryMemory` has answered. */
export function withRaisedMemory(spec: EffectiveSpec, steps: number): EffectiveSpec {
  return { ...spec, memory: spec.retryMemory?.[steps - 1] ?? spec.memory };
}

export function requestOf(settings: Settings, run: Run, attempt: Attempt, job: Job): JobRequest {
  const launch = launchOf(run, attempt, job);
  const spec = withRaisedMemory(launch.worker.spec, run.spent.memorySteps);
  // A mount may have been taken away while the run waited.
  checkMounts(settings, spec.mounts);
  const onSpot = spec.spot === true && run.spent.interruptions < (spec.spotAttempts ?? 0);
  return { name: job.name, group: attempt.group, launch, placement: place(settings.classes, spec, onSpot) };
}

/** One job, as the engine asks for it. */
export interface JobRequest {
  name: string;
  group: string;
  launch: Launch;
  placement: Placement;
}
