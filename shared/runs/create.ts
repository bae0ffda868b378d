import pMap from "p-map";
import type { Context } from "../context.ts";
import { applyGate, type Gate } from "../sets/gate.ts";
import { emptyLedger, ledgerKey, ledgers, setLimitName } from "../slots/ledger.ts";
import { markers, newMarker } from "../store/markers.ts";
import { PARALLEL_WRITES } from "../store/paging.ts";
import type { Stored } from "../store/table.ts";
import { momentOf, type Transition } from "./commit.ts";
import { decide } from "./decide.ts";
import { putEdges } from "./edges.ts";
import type { Entry } from "./entry.ts";
import { review } from "./review.ts";
import { entries, entryKey, isRun } from "./store.ts";

export interface Created extends Transition {
  stored: Stored<Entry>;
}

/** Stores each entry unless it exists, after its marker and its edges. The caller follows the result up. */
export async function createEntries(context: Context, planned: Entry[], gate: Gate): Promise<Created[]> {
  await markers.putMany(
    context,
    planned.map(({ id }) => newMarker(context, { kind: "run", id })),
  );
  await putEdges(context, planned);
  return pMap(planned, (entry) => createEntry(context, entry, gate), { concurrency: PARALLEL_WRITES });
}

async function createEntry(context: Context, entry: Entry, gate: Gate): Promise<Created> {
  if (entry.kind === "run") {
    applyGate(entry, gate, context.clock.now());
    decide(entry, momentOf(context));
  } else if (entry.maxConcurrent !== undefined) {
    await ledgers.putIfAbsent(context, ledgerKey("limit", setLimitName(entry.id)), emptyLedger(entry.maxConcurrent));
  }
  const first = await entries.putIfAbsent(context, entryKey(entry.id), entry);
  // Parents are read only now that the edges and the run are stored, so a parent that ends meanwhile finds both.
  const stored = (isRun(first) && (await review(context, first, { gate }))?.stored) || first;
  return { stored, after: stored.value, isNew: first.value === entry };
}
