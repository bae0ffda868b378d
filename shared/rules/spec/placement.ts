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
  /** The cheapest size that fits, where sizes have names. Batch takes a larger one when it is sold out. */
  instanceType?: string;
  /** US dollars an hour for one such host, at its stated price and the class's Spot ceiling. */
  hourlyCeiling: number;
}

/** The cheapest capacity that fits the job. Refuses, naming the obstacle, what nothing could ever run. */
export function place(classes: ComputeClass[], spec: EffectiveSpec, spot: boolean): Placement {
  const offers = fittingClasses(classes, spec).map((computeClass) => offerOf(computeClass, spec, spot));
  const cheapest = offers.reduce((best, offer) => (offer.hourlyCeiling < best.hourlyCeiling ? offer : best));
  if (spec.maxPrice === undefined || cheapest.hourlyCeiling <= spec.maxPrice) return cheapest;
  // A run that has used up its Spot attempts stays on Spot rather than pay more than it allowed.
  if (!spot && spec.spot) return place(classes, spec, true);
  const host = cheapest.instanceType ? ` (${cheapest.instanceType})` : "";
  const cost = `${cheapest.className}${host} at up to $${cheapest.hourlyCeiling.toFixed(2)} an hour`;
  throw new Refusal(`maxPrice: nothing that fits costs $${spec.maxPrice} an hour or less. The cheapest is ${cost}.`);
}

function fittingClasses(classes: ComputeClass[], spec: EffectiveSpec): ComputeClass[] {
  const { gpus, gpuType, gpuMemory = 0, cpus, disk = 0, nodes = 1 } = spec;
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
    (each) => fittingHosts(each, spec).length > 0,
    () =>
      `memory: no host that fits has ${formatSize(leastMemory(spec))}. The most is ${formatSize(most((host) => host[2]))}.`,
  );
  keep(
    (each) => each.disk >= disk,
    () => {
      const largest = Math.max(...left.map((each) => each.disk));
      return `disk: no host that fits has ${formatSize(disk)}. The most is ${formatSize(largest)}.`;
    },
  );
  // Each node has a host to itself, and Batch starts none of them until all fit.
  const cpusNeeded = (each: ComputeClass): number => nodes * hostFor(each, spec).host[1];
  keep(
    (each) => cpusNeeded(each) <= (each.maxCpus ?? Infinity),
    () => {
      const shortfalls = left.map((each) => `${each.name} would need ${cpusNeeded(each)} and has ${each.maxCpus}`);
      return `nodes: no class has the vCPUs for ${nodes} hosts at once: ${shortfalls.join("; ")}. Raise a class's maxvCpus.`;
    },
  );
  return left;
}

function words(text: string): string {
  return ` ${(text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(" ")} `;
}

/** Compares whole words, so that `a100` finds "NVIDIA A100-SXM4" and `l4` does not find "L40S". */
export function namesType(wanted: string, type: string): boolean {
  return words(type).includes(words(wanted));
}

function isOfType({ name, gpuType = "" }: ComputeClass, wanted: string): boolean {
  return words(name) === words(wanted) || namesType(wanted, gpuType);
}

/** Shared memory counts against the container's memory. */
function leastMemory({ memory = 0, shm = 0 }: EffectiveSpec): number {
  return Math.max(memory, shm);
}

function fittingHosts({ hosts }: ComputeClass, spec: EffectiveSpec): HostSize[] {
  return hosts.filter(([gpus, cpus, memory]) => gpus >= spec.gpus && cpus >= spec.cpus && memory >= leastMemory(spec));
}

function priceOf({ hourlyPrice = 0 }: ComputeClass, [gpus, cpus, , own]: HostSize): number {
  return own ?? hourlyPrice * (gpus || cpus);
}

/** The job's memory, and the cheapest host that holds it. The usual memory never calls for more GPUs. */
function hostFor(computeClass: ComputeClass, spec: EffectiveSpec): { host: HostSize; memory: number } {
  const fitting = fittingHosts(computeClass, spec);
  const most = Math.max(...fitting.filter(([gpus]) => gpus === fitting[0]?.[0]).map(([, , memory]) => memory));
  const usual = Math.max(spec.gpus * MEMORY_PER_GPU, spec.cpus * MEMORY_PER_CPU, spec.shm ?? 0);
  const memory = spec.memory ?? Math.min(usual, most);
  const host = fitting
    .filter((each) => each[2] >= memory)
    .reduce((best, each) => (priceOf(computeClass, each) < priceOf(computeClass, best) ? each : best));
  return { host, memory };
}

function offerOf(computeClass: ComputeClass, spec: EffectiveSpec, wantsSpot: boolean): Placement {
  const { host, memory } = hostFor(computeClass, spec);
  const spotQueue = wantsSpot ? computeClass.spotQueue : undefined;
  const share = spotQueue ? (computeClass.spotCeiling ?? 100) / 100 : 1;
  return {
    className: computeClass.name,
    queue: spotQueue ?? computeClass.queue,
    spot: spotQueue !== undefined,
    memory,
    instanceType: host[4],
    // Rounded, so that a price of exactly `maxPrice` is within it.
    hourlyCeiling: Math.round(priceOf(computeClass, host) * share * 1e6) / 1e6,
  };
}
