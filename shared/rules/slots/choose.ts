import { bounds } from "../../contract/bounds.ts";
import type { Claim } from "../runs/run.ts";
import { type Holder, isSameTicket, usedOf } from "./ledger.ts";

interface Room {
  capacity: number;
  holders: Holder[];
}

/** The lowest free slot ids, or undefined when the run does not fit yet. */
function freeSlots({ capacity, holders }: Room, wanted: number): number[] | undefined {
  const taken = new Set(holders.flatMap((holder) => holder.slots));
  // After a shrink, holders above the new size still count against it.
  if (taken.size + wanted > capacity) return undefined;
  const slots: number[] = [];
  for (let slot = 0; slots.length < wanted; slot++) if (!taken.has(slot)) slots.push(slot);
  return slots;
}

/** The head's limits that have no room for it. A ledger that already lists it has. */
export function fullLimits(head: QueueEntry, limits: Map<string, Room>): string[] {
  return Object.entries(head.limits).flatMap(([name, weight]) => {
    const limit = limits.get(name) ?? { capacity: 0, holders: [] };
    if (limit.holders.some((holder) => isSameTicket(holder, head))) return [];
    return usedOf(limit) + weight > limit.capacity || limit.holders.length >= bounds.holders ? [name] : [];
  });
}

/**
 * What starts next: the best head, by priority and then age, whose limits have room. If that one needs more slots than
 * are free, nothing starts, so that wide runs do not starve. In the same way a head that waits for a limit keeps later
 * heads from taking that limit. A head that could not fit even if everything were free is passed over.
 */
export function chooseGrant(
  group: Room,
  limits: Map<string, Room>,
  heads: QueueEntry[],
): { head: QueueEntry; slots: number[] } | undefined {
  const awaited = new Set<string>();
  for (const head of heads.toSorted((a, b) => (a.order < b.order ? -1 : 1))) {
    const needs = Object.entries(head.limits);
    if (head.slots > group.capacity || needs.some(([name, weight]) => weight > (limits.get(name)?.capacity ?? 0)))
      continue;
    const full = fullLimits(head, limits);
    for (const name of full) awaited.add(name);
    if (needs.some(([name]) => awaited.has(name))) continue;
    const slots = group.holders.find((holder) => isSameTicket(holder, head))?.slots ?? freeSlots(group, head.slots);
    return slots && { head, slots };
  }
  return undefined;
}

/** A hint that a run is queued. The run's own item decides. */
export interface QueueEntry extends Claim {
  id: string;
  slots: number;
  /** Sorts by priority, then age, across lanes too. */
  order: string;
}
