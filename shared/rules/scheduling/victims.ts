import { priorityIn } from "./queue-entry.ts";
import { cardsOf, deficit, wishesOf } from "./room.ts";
import type { Occupant, Snapshot, Waiter } from "./snapshot.ts";

/** A preemptible run gives way to a higher priority, and to a run whose reservation it went ahead of. */
export function yieldsTo({ yields, passed, turn }: Occupant, waiter: Waiter): boolean {
  if (!yields) return false;
  const lead = priorityIn(waiter.order) - priorityIn(yields.order);
  if (lead !== 0) return lead > 0;
  // Between users, fair share may have put the younger run first.
  return passed?.includes(waiter.id) === true && (yields.order > waiter.order || turn !== waiter.turn);
}

function lowestThenYoungest(a: Occupant, b: Occupant): number {
  const [first = "", second = ""] = [a.yields?.order, b.yields?.order];
  return priorityIn(first) - priorityIn(second) || b.grantedAt - a.grantedAt || (first < second ? 1 : -1);
}

/**
 * The runs to stop so that `fits` holds of those who stay: the fewest, then the lowest, then the youngest. Those that
 * are leaving anyway cost nothing. None is needless, but where several pools are short fewer might have done.
 */
export function chooseVictims(
  snapshot: Snapshot,
  occupants: Occupant[],
  waiter: Waiter,
  fits: (staying: Occupant[]) => boolean,
): Occupant[] | undefined {
  const candidates = occupants.filter((occupant) => yieldsTo(occupant, waiter));
  const without = (gone: Set<Occupant>): Occupant[] => occupants.filter((occupant) => !gone.has(occupant));
  if (!fits(without(new Set(candidates)))) return undefined;

  const leaving = candidates.filter(({ yields }) => yields?.leavesBy !== undefined);
  const areEnough = leaving.length > 0 && fits(without(new Set(leaving)));
  const victims = new Set(areEnough ? [] : leaving);
  for (let staying = without(victims); !fits(staying); staying = without(victims)) {
    const gainOf = gains(snapshot, staying, waiter);
    const left = (areEnough ? leaving : candidates).filter((candidate) => !victims.has(candidate));
    victims.add(
      left.reduce((best, each) => ((gainOf(best) - gainOf(each) || lowestThenYoungest(each, best)) < 0 ? each : best)),
    );
  }
  if (victims.size === 1) return [...victims];
  for (const victim of [...victims].reverse()) {
    victims.delete(victim);
    if (!fits(without(victims))) victims.add(victim);
  }
  return [...victims];
}

/** How much of what the waiter still lacks an occupant would free. */
function gains(snapshot: Snapshot, staying: Occupant[], waiter: Waiter): (occupant: Occupant) => number {
  const deficits = Object.keys(waiter.units).map((pool) => [pool, deficit(snapshot, staying, waiter, pool)] as const);
  const wishes = wishesOf(snapshot, waiter);
  const wanted = new Set(wishes.flat().filter((card) => snapshot.cards.includes(card)));
  const taken = cardsOf(staying).filter((card) => wanted.has(card));
  const missing = Math.max(0, wishes.length - (wanted.size - taken.length));
  return (occupant) =>
    deficits.reduce((sum, [pool, lack]) => sum + Math.min(lack, occupant.units[pool] ?? 0), 0) +
    (missing && Math.min(missing, cardsOf([occupant]).filter((card) => wanted.has(card)).length));
}
