import { ANY_GPU } from "../../contract/schema/money.ts";
import type { ComputeClass } from "../../contract/settings.ts";
import type { Rate } from "../jobs/job.ts";
import type { JobRequest } from "../jobs/request.ts";
import type { Card } from "../scheduling/card.ts";
import { namesType } from "../spec/placement.ts";

/** All that decides what an hour of a job costs. */
export interface PriceList {
  classes: ComputeClass[];
  /** Absent on AWS, where a job has a host of its class. */
  cards?: Card[];
  gpuPrices: Record<string, number>;
}

/** What a job is charged: one rate for each type of GPU that it has, or one without GPUs. */
export function ratesOf({ launch, placement }: JobRequest, prices: PriceList): Rate[] {
  const { gpus: perNode, nodes = 1 } = launch.worker.spec;
  const gpus = perNode * nodes;
  const { name, gpuType } = prices.classes.find((each) => each.name === placement.className) ?? {};
  if (!prices.cards) {
    const price = gpus > 0 ? priceOf(prices, [name, gpuType]) : undefined;
    if (price !== undefined) return [{ gpus, gpuType, usdPerHour: price * gpus }];
    const usdPerHour = placement.hourlyCeiling * nodes || (prices.gpuPrices[ANY_GPU] ?? 0) * gpus;
    return [{ gpus, gpuType: gpus > 0 ? gpuType : undefined, usdPerHour }];
  }
  // Format 1 did not store which cards a job had.
  const types =
    launch.cards?.map((index) => prices.cards?.find((card) => card.index === index)?.type) ??
    Array<string | undefined>(gpus).fill(gpuType ?? onlyType(prices.cards));
  if (types.length === 0) return [{ gpus: 0, usdPerHour: 0 }];
  return [...new Set(types)].map((type) => {
    const count = types.filter((each) => each === type).length;
    const price = priceOf(prices, [type]) ?? prices.gpuPrices[ANY_GPU] ?? 0;
    return { gpus: count, gpuType: type, usdPerHour: price * count };
  });
}

function onlyType(cards: Card[]): string | undefined {
  return cards.every(({ type }) => type === cards[0]?.type) ? cards[0]?.type : undefined;
}

/** The longest name wins, so that `rtx 3080 ti` can differ from `rtx 3080`. */
function priceOf({ gpuPrices }: PriceList, names: (string | undefined)[]): number | undefined {
  return Object.entries(gpuPrices)
    .filter(([type]) => type !== ANY_GPU && names.some((name) => name !== undefined && namesType(type, name)))
    .sort(([a], [b]) => b.length - a.length)[0]?.[1];
}

/** The types, in the words of `gpuType`, that a price can be set for. */
export function gpuTypesOf({ classes, cards }: PriceList): string[] {
  const types = cards
    ? cards.map(({ type }) => type)
    : classes.flatMap(({ name, gpuType, gpuMemory }) => (gpuMemory > 0 ? [name, gpuType] : []));
  return [...new Set(types.filter((type) => type !== undefined))];
}

/** The cards whose hours cost nothing. */
export function unpricedCards(prices: PriceList): Card[] {
  return prices.cards?.filter(({ type }) => !(priceOf(prices, [type]) ?? prices.gpuPrices[ANY_GPU])) ?? [];
}
