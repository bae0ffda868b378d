import type { ComputeClass } from "../shared/contract/settings.ts";
import { formatSize } from "../shared/contract/units.ts";
import type { Card } from "../shared/rules/scheduling/card.ts";

/** Sizes are MiB. */
export interface Machine {
  cpus: number;
  memory: number;
  disk: number;
  gpus: Card[];
}

/** A class, and the GPUs that its queue draws on, smallest first. */
export interface Queue {
  computeClass: ComputeClass;
  gpus: Card[];
}

/**
 * The scheduler takes the first class that fits. So there is one for each size of card, smallest first, holding every
 * GPU of at least that size; and then the same again within each type.
 */
export function queuesOf(machine: Machine): Queue[] {
  const bySize = machine.gpus.toSorted((a, b) => a.memory - b.memory || a.index - b.index);
  const queues = [queue(machine, "cpu", [])];
  // A request matches a type by its words, so `rtx 3080` must come before `rtx 3080 ti`.
  const types = bySize.flatMap((gpu) => gpu.type ?? []).sort((a, b) => a.length - b.length);
  for (const type of new Set([undefined, ...types])) {
    const ofType = bySize.filter((gpu) => type === undefined || gpu.type === type);
    for (const memory of new Set(ofType.map((gpu) => gpu.memory))) {
      const name = `${type?.replaceAll(" ", "-") ?? "gpu"}-${formatSize(memory).replace(" ", "").toLowerCase()}`;
      const gpus = ofType.filter((gpu) => gpu.memory >= memory);
      queues.push(queue(machine, name, gpus, type));
    }
  }
  return queues;
}

function queue({ cpus, memory, disk }: Machine, name: string, gpus: Card[], gpuType?: string): Queue {
  const gpuMemory = gpus[0]?.memory ?? 0;
  const hosts: ComputeClass["hosts"] = [[gpus.length, cpus, memory]];
  const computeClass = { name, gpuType, gpuMemory, hosts, disk, hourlyPrice: 0, queue: name, spotQueue: name };
  return { computeClass: { ...computeClass, devices: gpus.map(({ index }) => index) }, gpus };
}
