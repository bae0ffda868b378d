import type { Work } from "../contract/protocol.ts";
import { MINUTE } from "../contract/units.ts";
import { type Key, type Store, Table } from "../ports/table.ts";
import { sortable } from "../rules/sortable.ts";

/**
 * Put before a piece of work is stored and deleted after it is finished, so that the reconciler finds whatever a
 * crash left behind. Work that comes alive again takes a new `life`, so that a late delete cannot remove its marker.
 */
export interface Marker extends Work {
  life: number;
  markedAt: number;
}

/** Longer than any Lambda lives, so the writer of an older marker is surely gone. */
export const ABANDONED_AFTER = 16 * MINUTE;

/** Kept apart so that a large sweep cannot delay the reconciler's look at anything else. */
export const MARKER_PARTITIONS = { submissions: "live#runs", members: "live#members", other: "live#other" } as const;

export const markers = new Table<Marker>();

export function markerKey({ kind, id }: Work, life = 0): Key {
  if (kind !== "run") return { pk: MARKER_PARTITIONS.other, sk: `${kind}#${id}#${life}` };
  const pk = id.includes(".") ? MARKER_PARTITIONS.members : MARKER_PARTITIONS.submissions;
  const parts = id.split(".").map((part) => (/^\d/.test(part) ? sortable(part) : part));
  return { pk, sk: `${parts.join(".")}#${life}` };
}

/** Whether a submission, or any member of it, still has a marker. */
export async function isMarked(store: Store, id: string, life: number, hasMembers: boolean): Promise<boolean> {
  if (await markers.get(store, markerKey({ kind: "run", id }, life))) return true;
  const range = { prefix: `${sortable(id)}.`, limit: 1 };
  return hasMembers && (await markers.page(store, MARKER_PARTITIONS.members, range)).items.length > 0;
}

export function newMarker(store: Store, work: Work, life = 0): { key: Key; value: Marker } {
  return { key: markerKey(work, life), value: { kind: work.kind, id: work.id, life, markedAt: store.clock.now() } };
}

export function mark(store: Store, work: Work, life = 0): Promise<void> {
  const { key, value } = newMarker(store, work, life);
  return markers.put(store, key, value);
}

export function unmark(store: Store, work: Work, life = 0): Promise<void> {
  return markers.delete(store, markerKey(work, life));
}

/** For a marker whose work was never stored: deletes it once its writer can no longer be on the way. */
export async function dropIfAbandoned(store: Store, marker: Marker): Promise<boolean> {
  if (store.clock.now() - marker.markedAt < ABANDONED_AFTER) return false;
  const stored = await markers.get(store, markerKey(marker, marker.life));
  // A second writer may have put it again since it was read.
  return stored?.value.markedAt === marker.markedAt && markers.deleteIfUnchanged(store, stored);
}
