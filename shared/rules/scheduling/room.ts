import { bounds } from "../../contract/bounds.ts";
import { CARDS } from "../../contract/protocol.ts";
import { isSameTicket, type PoolId } from "./ledger.ts";
import { pickCards } from "./pick-cards.ts";
import type { Occupant, Seat, Snapshot, Waiter, Wishes } from "./snapshot.ts";

// Whether a waiter fits beside some occupants. What it holds itself, from a grant that is half made, is its own.

export function poolsOf({ units, wishesIn }: Waiter): PoolId[] {
  return [...Object.keys(units), ...(wishesIn ? [CARDS] : [])];
}

/** With the cards that `CUDA_VISIBLE_DEVICES` gives a run which asked for none. */
export function gpusWanted({ gpus = 0, units, group, wishesIn }: Waiter): number {
  const slots = Array.from({ length: units[group] ?? 0 }, (_, slot) => slot);
  return Math.max(gpus, wishesIn ? Math.max(1, wishesIn(slots).flat().length) : 0);
}

export function holds({ units, cards }: Occupant, pool: PoolId): boolean {
  return pool === CARDS ? cards !== undefined : pool in units;
}

export function cardsOf(occupants: Pick<Occupant, "cards">[]): number[] {
  return occupants.flatMap(({ cards }) => cards?.flat() ?? []);
}

/** How many units a pool lacks for the waiter. After a shrink, holders above the new size still count against it. */
export function deficit({ capacities }: Snapshot, occupants: Occupant[], waiter: Waiter, pool: PoolId): number {
  let [used, holders] = [0, 0];
  for (const occupant of occupants) {
    const units = occupant.units[pool];
    if (units === undefined) continue;
    if (isSameTicket(occupant, waiter)) return 0;
    used += units;
    holders++;
  }
  // A run that is all at peers takes no slot. It leaves half of the ledger's places to those that do.
  if (waiter.units[pool] === 0 && pool === waiter.group) return Math.max(0, holders + 1 - bounds.holders / 2);
  return Math.max(0, used + (waiter.units[pool] ?? 0) - (capacities.get(pool) ?? 0), holders + 1 - bounds.holders);
}

/** The slot ids that it could have: the lowest that are free and, where they decide its cards, the others in turn. */
function slotChoices({ capacities }: Snapshot, occupants: Occupant[], waiter: Waiter): number[][] {
  const taken = new Set<number>();
  for (const occupant of occupants) {
    if (occupant.group !== waiter.group) continue;
    if (isSameTicket(occupant, waiter)) return [occupant.slots];
    for (const slot of occupant.slots) taken.add(slot);
  }
  const wanted = waiter.units[waiter.group] ?? 0;
  if (wanted === 0) return [[]];
  const end = waiter.isPinnedBySlot ? (capacities.get(waiter.group) ?? 0) : 0;
  const free: number[] = [];
  for (let slot = 0; free.length < wanted || slot < end; slot++) if (!taken.has(slot)) free.push(slot);
  return free.slice(wanted - 1).map((_, first) => free.slice(first, first + wanted));
}

/** Its wishes in any slot that it could have. */
export function wishesOf(snapshot: Snapshot, waiter: Waiter): Wishes {
  const { wishesIn } = waiter;
  return wishesIn ? slotChoices(snapshot, [], waiter).flatMap((slots) => wishesIn(slots).flat()) : [];
}

export interface SeatOptions {
  accepts?(seat: Seat): boolean;
  /** The wishes of those for whom `accepts` speaks. */
  others?: Wishes;
  /** Cards to take only if no other will do. */
  spare?: ReadonlySet<number>;
}

/** Slot ids and cards for the waiter. Whether the pools have enough units is not looked at. */
export function findSeat(
  snapshot: Snapshot,
  occupants: Occupant[],
  waiter: Waiter,
  options: SeatOptions = {},
): Seat | undefined {
  const { accepts = () => true, others, spare } = options;
  const held = waiter.wishesIn && occupants.find((occupant) => isSameTicket(occupant, waiter))?.cards;
  const taken = new Set(waiter.wishesIn ? cardsOf(occupants) : []);
  const free = new Set(snapshot.cards.filter((card) => !taken.has(card)));
  for (const slots of slotChoices(snapshot, occupants, waiter)) {
    const byJob = held ? undefined : waiter.wishesIn?.(slots);
    if (!byJob) {
      if (accepts({ slots, cards: held })) return { slots, cards: held };
      continue;
    }
    const wishes = byJob
      .flat()
      .map((wish) => (spare ? wish.toSorted((a, b) => Number(spare.has(a)) - Number(spare.has(b))) : wish));
    const picked = pickCards(wishes, free, (cards) => accepts({ slots, cards: [cards] }), others);
    if (picked) return { slots, cards: byJob.map(({ length }) => picked.splice(0, length).sort((a, b) => a - b)) };
  }
  return undefined;
}

/** Those of its pools that lack room for the waiter. */
export function shortOf(snapshot: Snapshot, occupants: Occupant[], waiter: Waiter, pools = poolsOf(waiter)): PoolId[] {
  return pools.filter((pool) =>
    pool === CARDS ? !findSeat(snapshot, occupants, waiter) : deficit(snapshot, occupants, waiter, pool) > 0,
  );
}

export function occupantOf(waiter: Waiter, seat: Seat, from: number): Occupant {
  const { id, ticket, units, group, turn, gpus, order, grace, duration, preemptible } = waiter;
  const yields = preemptible ? { order, grace } : undefined;
  return { id, ticket, units, group, turn, gpus, ...seat, grantedAt: from, endsBy: from + duration, yields };
}
