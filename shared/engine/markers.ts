import type { Work } from "../contract/protocol.ts";
import { MINUTE } from "../contract/units.ts";
import { markerKey } from "../ports/keys.ts";
import type { Key } from "../ports/store.ts";
import { Table, type TablePorts } from "../ports/table.ts";
import { withGeneration } from "./format-1.ts";

/**
 * Put before a piece of work is stored and deleted after it is finished, so that the reconciler finds whatever a
 * crash left behind. Work that comes alive again takes a new `generation`, so that a late delete cannot remove its marker.
 */
export interface Marker extends Work {
  generation: number;
  markedAt: number;
}

/** Longer than any Lambda lives, so the writer of an older marker is surely gone. */
export const ABANDONED_AFTER = 16 * MINUTE;

export const markers = new Table<Marker>("stateTable", withGeneration<Marker>);

export function newMarker(ports: TablePorts, work: Work, generation = 0): { key: Key; value: Marker } {
  return {
    key: markerKey(work, generation),
    value: { kind: work.kind, id: work.id, generation, markedAt: ports.clock.now() },
  };
}

export function mark(ports: TablePorts, work: Work, generation = 0): Promise<void> {
  const { key, value } = newMarker(ports, work, generation);
  return markers.put(ports, key, value);
}

export function unmark(ports: TablePorts, work: Work, generation = 0): Promise<void> {
  return markers.delete(ports, markerKey(work, generation));
}

/** For a marker whose work was never stored: deletes it once its writer can no longer be on the way. */
export async function dropIfAbandoned(ports: TablePorts, marker: Marker): Promise<boolean> {
  if (ports.clock.now() - marker.markedAt < ABANDONED_AFTER) return false;
  const stored = await markers.get(ports, markerKey(marker, marker.generation));
  // A second writer may have put it again since it was read.
  return stored?.value.markedAt === marker.markedAt && markers.deleteIfUnchanged(ports, stored);
}
