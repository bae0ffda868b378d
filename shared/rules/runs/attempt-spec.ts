import type { Party, Spec } from "../../contract/schema/spec.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Job } from "../jobs/job.ts";
import { launchOf, withRaisedMemory } from "../jobs/request.ts";
import { type EffectiveSpec, workersOf } from "../spec/effective.ts";
import { outputDirOf } from "../spec/folders.ts";
import { layersOf, templateValues, WITH_PLACEHOLDERS } from "../spec/launch.ts";
import { filledSpec } from "../spec/templates.ts";
import { type Attempt, indexOf, type Run, specOf } from "./run.ts";

function resourcesOf({ cpus, gpus, slots, memory, gpuMemory, gpuType, disk, shm }: EffectiveSpec): Party {
  return { cpus, gpus, slots, memory, gpuMemory, gpuType, disk, shm };
}

/** A run's spec, in which each party states all the resources that one of its jobs needs. */
export function specWithNeeds(run: Run): EffectiveSpec {
  const spec = specOf(run);
  if (!spec.parties) return spec;
  const parties = workersOf(run.given, run.defaults)
    .filter(({ rank }) => rank === 0)
    .map(({ party = "", spec: own, at }) => [party, { ...spec.parties?.[party], ...(!at && resourcesOf(own)) }]);
  return { ...spec, parties: Object.fromEntries(parties) };
}

/** What one job was started with. `env` has the layers that users set, from `all` to the party's. `run` is as attempted. */
export function jobSpec(settings: Settings, run: Run, attempt: Attempt, job: Job): EffectiveSpec {
  const launch = launchOf(run, attempt, job);
  // Its slot, its output folder and the variables under its own are the peer's.
  if (job.remote) return filledSpec(launch.worker.spec, { ...templateValues(settings, launch), outputDir: undefined });
  const env = new Map<string, string | null>();
  for (const [layer, variables] of layersOf(settings, launch)) {
    for (const [name, value] of Object.entries(variables)) {
      if (WITH_PLACEHOLDERS.has(layer)) env.set(name, value);
      else env.delete(name);
    }
  }
  const spec = filledSpec({ ...launch.worker.spec, env: undefined }, templateValues(settings, launch));
  return {
    ...withRaisedMemory(spec, attempt.record?.memorySteps ?? 0),
    env: env.size > 0 ? Object.fromEntries(env) : undefined,
  };
}

/** What an attempt really ran. A party stands for its first replica. `run` is as attempted. */
export function attemptSpec(settings: Settings, run: Run, attempt: Attempt): Spec {
  const [first] = attempt.jobs;
  if (first && first.party === undefined) return jobSpec(settings, run, attempt, first);
  const spec = specOf(run);
  const parties = attempt.jobs
    .filter(({ rank, replaced }) => rank === 0 && !replaced)
    .sort((a, b) => attempt.slots.indexOf(a.slots[0] ?? 0) - attempt.slots.indexOf(b.slots[0] ?? 0))
    .map((job) => {
      if (job.remote) return [job.party, spec.parties?.[job.party ?? ""]];
      const own = jobSpec(settings, run, attempt, job);
      const { command, shell, env, secrets } = own;
      return [job.party, { ...spec.parties?.[job.party ?? ""], ...resourcesOf(own), command, shell, env, secrets }];
    });
  const values = {
    index: indexOf(run) ?? 0,
    seed: run.seed,
    outputDir: outputDirOf(settings, run.id),
    params: spec.params ?? {},
    inputs: attempt.inputs,
  };
  return { ...filledSpec(spec, values), parties: Object.fromEntries(parties) };
}
