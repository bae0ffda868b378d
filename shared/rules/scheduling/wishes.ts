import { Refusal } from "../../contract/errors.ts";
import type { ComputeClass } from "../../contract/settings.ts";
import { devicesFor } from "../spec/devices.ts";
import { effectiveSpec } from "../spec/effective.ts";
import type { Inherited } from "../spec/launch.ts";
import { type Card, namesCard } from "./card.ts";
import { pickCards } from "./pick-cards.ts";
import type { JobNeeds, QueueEntry } from "./queue-entry.ts";
import type { Waiter, Wishes } from "./snapshot.ts";

/** What decides which of a machine's cards a group's runs may have. */
export interface CardChoice {
  classes: ComputeClass[];
  cards: Card[];
  inherited: Inherited;
}

/** How a queued run is given cards. Nothing if it needs none, or could never have them: its submit then says why. */
export function cardWishes({ jobs }: QueueEntry, choice: CardChoice): Pick<Waiter, "wishesIn" | "isPinnedBySlot"> {
  const { all, group, slots: bySlot } = choice.inherited;
  const usual = group.CUDA_VISIBLE_DEVICES ?? all.CUDA_VISIBLE_DEVICES;
  const someSlotPins = Object.values(bySlot).some((variables) => "CUDA_VISIBLE_DEVICES" in variables);
  const isPinnedBySlot = jobs.some(({ devices }) =>
    devices === undefined ? someSlotPins || usual?.includes("{{slot}}") : devices?.includes("{{slot}}"),
  );
  const unpinned = jobs.map(
    (job): Wishes => Array(job.gpus * (job.nodes ?? 1)).fill(fittingCards(choice.classes, job)),
  );
  const everyCard = new Set(choice.cards.map(({ index }) => index));

  const wishesFrom = (slots: number[]): Wishes[] => {
    const pinned = new Set<number>();
    let position = 0;
    const byJob = jobs.map((job, index) => {
      const slot = slots[position] ?? 0;
      position += job.slots;
      const devices = job.devices === undefined ? (bySlot[slot]?.CUDA_VISIBLE_DEVICES ?? usual) : job.devices;
      if (typeof devices !== "string") return unpinned[index] ?? [];
      const names = devices.replaceAll("{{slot}}", String(slot)).split(",");
      const named = choice.cards.filter(
        (card) => names.some((name) => namesCard(name, card)) && !pinned.has(card.index),
      );
      for (const card of named) pinned.add(card.index);
      return named.map((card) => [card.index]);
    });
    return pickCards(byJob.flat(), everyCard) ? byJob : jobs.map(() => []);
  };
  if (isPinnedBySlot) return { wishesIn: wishesFrom, isPinnedBySlot };
  const fixed = wishesFrom([]);
  return fixed.flat().length > 0 ? { wishesIn: () => fixed } : {};
}

/** Smallest first, so that large cards stay free for the runs that need them. */
function fittingCards(classes: ComputeClass[], { gpus, gpuMemory, gpuType }: JobNeeds): number[] {
  try {
    return gpus > 0 ? devicesFor(classes, effectiveSpec({ gpus, gpuMemory, gpuType }, {})) : [];
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}
