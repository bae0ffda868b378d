import type { ReconcilerResult } from "../shared/protocol.ts";
import { MARKER_PARTITIONS } from "../shared/store/markers.ts";
import { type Store, Table } from "../shared/store/table.ts";

/**
 * Repeats the reconciler's pass until it has seen every marker. Its cursors are rewound first: otherwise it would miss
 * what lies before them, and two partitions that are out of step would never reach their ends in the same pass.
 */
export async function sweepMarkers(store: Store, pass: () => Promise<ReconcilerResult>): Promise<void> {
  const cursors = Object.values(MARKER_PARTITIONS).map((sk) => ({ pk: "reconciler", sk }));
  await new Table().deleteMany(store, cursors);
  while ((await pass()).more) await new Promise(setImmediate);
}
