import type { AttemptView, RunView } from "../../contract/api/views.ts";
import type { Party, Spec } from "../../contract/schema/spec.ts";
import { isActive, isEnded } from "../../contract/schema/status.ts";
import { counted, formatSize } from "../../contract/units.ts";
import { filledSpec } from "../spec/templates.ts";

// What the CLI and the dashboard both say of a run.

/** The attempt that a run's status speaks of. A run that waits again, or that ended without starting again, has none. */
export function currentAttempt({ status, endedAt, attempts }: RunView): AttemptView | undefined {
  const latest = attempts.at(-1);
  return isActive(status) || (isEnded(status) && latest?.endedAt === endedAt) ? latest : undefined;
}

/** What the run's next attempt would run. Not known yet are `{{slot}}`, and the `{{steps.…}}` of an undecided step. */
export function nextSpec({ spec, index, seed, outputDir, inputs }: RunView): Spec {
  const values = {
    index: spec.index ?? index ?? 0,
    seed: seed ?? undefined,
    outputDir: outputDir ?? undefined,
    params: spec.params ?? {},
    inputs,
  };
  const parties = Object.entries(spec.parties ?? {}).map(([name, party]) => [name, filledSpec(party, values)]);
  return { ...filledSpec(spec, values), ...(spec.parties && { parties: Object.fromEntries(parties) }) };
}

/** The spec that goes with the run's status. */
export function currentSpec(run: RunView): Spec {
  return currentAttempt(run)?.spec ?? nextSpec(run);
}

/** Such as `2 GPUs, a100, 4 CPUs, 1 slot`. For parties, the sums over all of their jobs. */
export function resourcesText(spec: Spec): string {
  if (!spec.parties) return jobResources(spec.at === undefined ? spec : { ...spec, slots: undefined });
  const all = Object.values(spec.parties);
  const parties = all.filter(({ at }) => at === undefined);
  const sum = (of: (party: Party) => number | undefined): number =>
    parties.reduce((total, party) => total + (of(party) ?? 0) * (party.replicas ?? 1), 0);
  const { spot, maxPrice } = spec;
  // A 0.1 deployment's parties state only what they set themselves.
  const [gpus, cpus, slots] = (["gpus", "cpus", "slots"] as const).map((each) => sum((own) => own[each] ?? spec[each]));
  const jobs = sum(() => 1);
  const here = jobs > 0 && `${counted(jobs, "job")}, in all ${jobResources({ gpus, cpus, slots, spot, maxPrice })}`;
  const away = all.length - parties.length;
  return [here, away > 0 && `${counted(away, "job")} elsewhere`].filter(Boolean).join("; ");
}

/** Such as `2 × (1 GPU, 1 CPU, 1 slot), optional`. */
export function partyResourcesText({ replicas = 1, optional, ...party }: Party): string {
  const each = party.at === undefined ? jobResources(party) : `at ${party.at}`;
  return `${replicas > 1 ? `${replicas} × (${each})` : each}${optional ? ", optional" : ""}`;
}

function jobResources(spec: Spec): string {
  const size = (mebibytes: number | undefined, what: string) => mebibytes && `${formatSize(mebibytes)} ${what}`;
  return [
    spec.nodes && counted(spec.nodes, "node"),
    spec.gpus && counted(spec.gpus, "GPU"),
    spec.gpuType,
    size(spec.gpuMemory, "per GPU"),
    spec.cpus && counted(spec.cpus, "CPU"),
    size(spec.memory, "memory"),
    size(spec.disk, "disk"),
    size(spec.shm, "shm"),
    spec.slots && counted(spec.slots, "slot"),
    spec.spot && "Spot",
    spec.maxPrice !== undefined && `at most $${spec.maxPrice} an hour`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function gitText(git: RunView["git"] | undefined): string | undefined {
  if (!git) return undefined;
  const state = git.dirty === null ? "not checked for changes" : git.dirty ? "dirty" : "clean";
  return `${git.commit}, ${state} at submit`;
}

export function notRecordedText(attempt: number): string {
  return `What attempt ${attempt} ran with was not recorded, as an earlier release started it.`;
}
