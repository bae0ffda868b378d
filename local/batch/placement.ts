import { counted, formatSize } from "../../shared/contract/units.ts";
import type { Card } from "../../shared/rules/scheduling/card.ts";
import type { Machine } from "../capacity.ts";
import { amountOf, type Container } from "./job.ts";

function unpinnedGpus(container: Container): number {
  return container.pinned ? 0 : amountOf(container, "GPU");
}

/** Why these containers could not start even on an idle machine. */
export function obstacleTo(containers: Container[], candidates: Card[], machine: Machine): string | undefined {
  const wanted = containers.reduce((sum, container) => sum + unpinnedGpus(container), 0);
  const cpus = Math.max(...containers.map((container) => amountOf(container, "VCPU")));
  const memory = Math.max(...containers.map((container) => amountOf(container, "MEMORY")));
  const pinned = new Set(containers.flatMap((container) => container.pinned ?? []));
  const missing = [...pinned].find((index) => !machine.gpus.some((gpu) => gpu.index === index));
  const usable = candidates.filter((gpu) => !pinned.has(gpu.index)).length;
  if (missing !== undefined) return `it needs GPU ${missing}, which this machine no longer has`;
  if (wanted > usable) return `it needs ${counted(wanted, "GPU")} at once, and this machine has ${usable} that fit`;
  if (cpus > machine.cpus) return `it needs ${cpus} CPUs, and this machine has ${machine.cpus}`;
  if (memory > machine.memory)
    return `it needs ${formatSize(memory)}, and this machine has ${formatSize(machine.memory)}`;
  return undefined;
}

/** Every GPU that these containers could start on. */
export function wantedCards(containers: Container[], candidates: Card[]): number[] {
  const pinned = containers.flatMap((container) => container.pinned ?? []);
  const usable = containers.some(unpinnedGpus) ? candidates.map((gpu) => gpu.index) : [];
  return [...new Set([...pinned, ...usable])];
}

export type Placement = { devices: number[][] } | { waitsFor: string; reserves: number[] };

/**
 * GPUs for all nodes at once, smallest first. A job that has to wait reserves every GPU that it could use, so that
 * younger and narrower jobs cannot starve it.
 */
export function place(containers: Container[], candidates: Card[], taken: ReadonlySet<number>): Placement {
  const pinned = [...new Set(containers.flatMap((container) => container.pinned ?? []))];
  const wanted = containers.reduce((sum, container) => sum + unpinnedGpus(container), 0);
  const reserves = wantedCards(containers, candidates);
  const usable = reserves.filter((index) => !pinned.includes(index));
  const free = usable.filter((index) => !taken.has(index));
  if (free.length >= wanted && !pinned.some((index) => taken.has(index))) {
    return {
      devices: containers.map((container) => container.pinned ?? ascending(free.splice(0, unpinnedGpus(container)))),
    };
  }
  const listed = `GPU${reserves.length > 1 ? "s" : ""} ${ascending(reserves).join(",")}`;
  const which = wanted === usable.length ? listed : `${wanted + pinned.length} of ${listed}`;
  return { waitsFor: `Waiting for ${which}, which others use or asked for first`, reserves };
}

function ascending(indexes: number[]): number[] {
  return indexes.toSorted((a, b) => a - b);
}
