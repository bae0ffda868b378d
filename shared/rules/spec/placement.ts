import { quote, Refusal } from "../../contract/errors.ts";
import type { ComputeClass, HostSize } from "../../contract/settings.ts";
import { counted, formatSize } from "../../contract/units.ts";
import type { EffectiveSpec } from "./effective.ts";

/** MiB when the spec names none: nearly all of the smallest GPU host, or a CPU's usual share. */
const MEMORY_PER_GPU = 14_336;
const MEMORY_PER_CPU = 1_792;

export interface Placement {
  className: string;
  queue: string;
  spot: boolean;
  /** MiB. */
  memory: number;
  /** US dollars an hour for the smallest host that fits, at the class's stated price and Spot ceiling. */
  hourlyCeiling: number;
}

/** The cheapest capacity that fits the job. Refuses, naming the obstacle, what nothing could ever run. */
export function place(classes: ComputeClass[], spec: EffectiveSpec, spot: boolean): Placement {
  const offers = fittingClasses(classes, spec).map((computeClass) => offerOf(computeClass, spec, spot));
  const cheapest = offers.reduce((best, offer) => (offer.hourlyCeiling < best.hourlyCeiling ? offer : best));
  if (spec.maxPrice === undefined || cheapest.hourlyCeiling <= spec.maxPrice) return cheapest;
  // A run that has used up its Spot attempts stays on Spot rather than pay more than it allowed.
  if (!spot && spec.spot) return place(classes, spec, true);
  const cost = `${cheapest.className} at up to $${cheapest.hourlyCeiling.toFixed(2)} an hour`;
  throw new Refusal(`maxPrice: nothing that fits costs $${spec.maxPrice} an hour or less. The cheapest is ${cost}.`);
}

function fittingClasses(classes: ComputeClass[], spec: EffectiveSpec): ComputeClass[] {
  const { gpus, gpuType, gpuMemory = 0, cpus, memory = 0, disk = 0 } = spec;
  let left = classes;
  const keep = (fits: (computeClass: ComputeClass) => boolean, obstacle: () => string): void => {
    const fitting = left.filter(fits);
    if (fitting.length === 0) throw new Refusal(obstacle());
    left = fitting;
  };
  const most = (measure: (host: HostSize) => number): number =>
    Math.max(...left.flatMap(({ hosts }) => hosts.filter((host) => host[0] >= gpus).map(measure)));

  keep(
    (each) => each.gpuMemory > 0 === gpus > 0,
    () => `gpus: ${counted(gpus, "GPU")} asked for, but this scheduler has no ${gpus > 0 ? "GPUs" : "CPU queue"}.`,
  );
  keep(
    (each) => gpuType === undefined || isOfType(each, gpuType),
    () => {
      const known = [...new Set(left.flatMap((each) => each.gpuType ?? []))];
      return `gpuType: no GPU is of type ${quote(gpuType)}. Known types: ${known.join(", ") || "none"}.`;
    },
  );
  keep(
    (each) => each.gpuMemory >= gpuMemory,
    () => {
      const largest = left.reduce((best, each) => (each.gpuMemory > best.gpuMemory ? each : best));
      const named = `${largest.gpuType ?? largest.name} (${formatSize(largest.gpuMemory)})`;
      return `gpuMemory: no GPU class has ${formatSize(gpuMemory)}. The largest is ${named}.`;
    },
  );
  keep(
    (each) => each.hosts.some((host) => host[0] >= gpus),
    () => {
      const largest = Math.max(...left.flatMap((each) => each.hosts.map((host) => host[0])));
      return `gpus: no host has ${gpus} such GPUs. The most is ${largest}.`;
    },
  );
  keep(
    (each) => each.hosts.some((host) => host[0] >= gpus && host[1] >= cpus),
    () => `cpus: no host that fits has ${cpus} CPUs. The most is ${most((host) => host[1])}.`,
  );
  keep(
    (each) => hostFor(each, spec) !== undefined,
    () => `memory: no host that fits has ${formatSize(memory)}. The most is ${formatSize(most((host) => host[2]))}.`,
  );
  keep(
    (each) => each.disk >= disk,
    () => {
      const largest = Math.max(...left.map((each) => each.disk));
      return `disk: no host that fits has ${formatSize(disk)}. The most is ${formatSize(largest)}.`;
    },
  );
  return left;
}

/** Compares whole words, so that `a100` finds "NVIDIA A100-SXM4" and `l4` does not find "L40S". */
function isOfType(computeClass: ComputeClass, wanted: string): boolean {
  const words = (text: string): string => ` ${(text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(" ")} `;
  return words(computeClass.name) === words(wanted) || words(computeClass.gpuType ?? "").includes(words(wanted));
}

function hostFor(computeClass: ComputeClass, spec: EffectiveSpec): HostSize | undefined {
  const needed = Math.max(spec.memory ?? 0, spec.shm ?? 0);
  return computeClass.hosts.find(([gpus, cpus, memory]) => gpus >= spec.gpus && cpus >= spec.cpus && memory >= needed);
}

function offerOf(computeClass: ComputeClass, spec: EffectiveSpec, wantsSpot: boolean): Placement {
  const [hostGpus = 0, , hostMemory = 0] = hostFor(computeClass, spec) ?? [];
  // Shared memory counts against the container's memory.
  const usual = Math.max(spec.gpus * MEMORY_PER_GPU, spec.cpus * MEMORY_PER_CPU, spec.shm ?? 0);
  const spotQueue = wantsSpot ? computeClass.spotQueue : undefined;
  const share = spotQueue ? (computeClass.spotCeiling ?? 100) / 100 : 1;
  return {
    className: computeClass.name,
    queue: spotQueue ?? computeClass.queue,
    spot: spotQueue !== undefined,
    memory: spec.memory ?? Math.min(usual, hostMemory),
    hourlyCeiling: computeClass.hourlyPrice * (spec.gpus > 0 ? hostGpus : spec.cpus) * share,
  };
}
