import { runOf, type SimulatedJob, workerOf } from "../job.ts";
import type { Check, Scene } from "./check.ts";

function cardsOf({ env }: SimulatedJob): number[] {
  return env.SLOTWISE_CARDS?.split(",").map(Number) ?? [];
}

/** A card has one owner, who gets as many as it asked for and of that size, and holds them for as long as it lives. */
export function cards({ world, records, batch }: Scene): Check {
  if (world.cards.length === 0) return {};
  const checkHeld = (job: SimulatedJob): void => {
    const held = records.ledgers
      .get("cards")
      ?.holders.flatMap((holder) => (holder.id === runOf(job) ? (holder.cards?.flat() ?? []) : []));
    if (!cardsOf(job).every((card) => held?.includes(card)))
      world.fail(`no leaks: ${job.id} of ${workerOf(job)} is live without its cards`);
  };
  return {
    jobSubmitted(job) {
      const own = cardsOf(job);
      const { gpus = 0, nodes = 1, gpuMemory = 0 } = records.run(runOf(job))?.given ?? {};
      if (own.length > 0) world.count("jobs on cards");
      if (new Set(own).size !== gpus * nodes || own.some((card) => (world.cards[card] ?? -1) < gpuMemory))
        world.fail(`cards: ${workerOf(job)} was given [${own}]`);
      for (const other of [...batch.live].filter((each) => !each.wasHidden && workerOf(each) !== workerOf(job))) {
        const shared = own.find((card) => cardsOf(other).includes(card));
        if (shared !== undefined) world.fail(`one owner: ${workerOf(job)} and ${workerOf(other)} share card ${shared}`);
      }
      checkHeld(job);
    },

    ledgerWritten(name) {
      if (name === "cards") for (const job of batch.live) if (!job.wasHidden) checkHeld(job);
    },
  };
}
