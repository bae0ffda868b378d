import { CARDS } from "../../contract/protocol.ts";
import { isSameTicket, type PoolId } from "./ledger.ts";
import { deficit, holds, poolsOf, shortOf } from "./room.ts";
import type { Occupant, Reservation, Snapshot, Waiter } from "./snapshot.ts";
import { yieldsTo } from "./victims.ts";

/** Those who will still be in the waiter's way at that time. One that is overdue may go at any moment. */
export function inTheWay(occupants: Occupant[], waiter: Waiter, at: number): Occupant[] {
  return occupants.filter(
    (occupant) => isSameTicket(occupant, waiter) || (occupant.endsBy > at && !yieldsTo(occupant, waiter)),
  );
}

export function isKept(snapshot: Snapshot, occupants: Occupant[], { waiter, at, pools }: Reservation): boolean {
  return shortOf(snapshot, inTheWay(occupants, waiter, at), waiter, pools).length === 0;
}

/** When the timeouts will have freed enough of these pools. Never, if even the empty pools would not do. */
function freedAt(snapshot: Snapshot, occupants: Occupant[], waiter: Waiter, pools: PoolId[]): number {
  const times = [snapshot.now, ...occupants.map(({ endsBy }) => endsBy).filter((end) => end > snapshot.now)].sort(
    (a, b) => a - b,
  );
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isKept(snapshot, occupants, { waiter, at: times[middle] ?? 0, pools })) high = middle;
    else low = middle + 1;
  }
  return times[low] ?? Number.POSITIVE_INFINITY;
}

/**
 * What to keep for a waiter that is short of these pools, and from when. It gathers its limits, then its slots, then its
 * GPUs, and keeps each as it goes on to the next. So it cannot starve between two of them, and yet no slot idles for a
 * run that a limit holds back, and no card for one that has no slot.
 */
export function reserve(
  snapshot: Snapshot,
  occupants: Occupant[],
  waiter: Waiter,
  short: PoolId[],
): Reservation | undefined {
  const all = poolsOf(waiter);
  const at = freedAt(snapshot, occupants, waiter, all);
  if (at === Number.POSITIVE_INFINITY) return undefined;
  const gpus = all.filter((pool) => pool === CARDS || snapshot.caps.has(pool));
  const others = all.filter((pool) => !gpus.includes(pool));
  // Those that were let ahead of it must not cost it the reservation that they were let ahead on.
  const earlier = occupants.filter(({ passed }) => !passed?.includes(waiter.id));
  const heldBackBy = shortOf(snapshot, earlier, waiter, others);
  if (
    gpus.length > 0 &&
    (heldBackBy.length === 0 ||
      (freedAt(snapshot, occupants, waiter, gpus) === at && short.some((pool) => gpus.includes(pool))))
  ) {
    // It stays firm if its GPUs cannot come free without ending what else holds it back.
    const withGpus = earlier.filter((occupant) => gpus.some((pool) => holds(occupant, pool)));
    const freesWithGpus = (pool: PoolId): boolean =>
      deficit(snapshot, earlier, waiter, pool) === 1 && withGpus.every((occupant) => holds(occupant, pool));
    const isFirm =
      heldBackBy.length === 0 ||
      (shortOf(snapshot, earlier, waiter, gpus).length > 0 && heldBackBy.every(freesWithGpus));
    return { waiter, at, pools: all, isFirm };
  }
  const limits = others.filter((pool) => pool !== waiter.group);
  const pools = heldBackBy.some((pool) => limits.includes(pool)) ? limits : others;
  return { waiter, at: freedAt(snapshot, occupants, waiter, pools), pools, isFirm: pools.length === all.length };
}
