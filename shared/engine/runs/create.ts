import pMap from "p-map";
import { entryKey, ledgerKey } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import { decide } from "../../rules/runs/decide.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Transition } from "../../rules/runs/transition.ts";
import { applyBarrier, type Barrier } from "../../rules/sets/barrier.ts";
import { emptyLedger, setLimitName } from "../../rules/slots/ledger.ts";
import type { Context } from "../context.ts";
import { markers, newMarker } from "../markers.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { ledgers } from "../slots/ledger.ts";
import { momentOf } from "./commit.ts";
import { putEdges } from "./edges.ts";
import { review } from "./review.ts";
import { entries, isRun } from "./store.ts";

export interface Created extends Transition {
  stored: Stored<Entry>;
}

/** Stores each entry unless it exists, after its marker and its edges. The caller calls `afterCommit`. */
export async function createEntries(context: Context, planned: Entry[], barrier: Barrier): Promise<Created[]> {
  await markers.putMany(
    context,
    planned.map(({ id }) => newMarker(context, { kind: "run", id })),
  );
  await putEdges(context, planned);
  return pMap(planned, (entry) => createEntry(context, entry, barrier), { concurrency: PARALLEL_WRITES });
}

async function createEntry(context: Context, entry: Entry, barrier: Barrier): Promise<Created> {
  if (entry.kind === "run") {
    applyBarrier(entry, barrier, context.clock.now());
    decide(entry, momentOf(context));
  } else if (entry.maxConcurrent !== undefined) {
    await ledgers.putIfAbsent(context, ledgerKey("limit", setLimitName(entry.id)), emptyLedger(entry.maxConcurrent));
  }
  const first = await entries.putIfAbsent(context, entryKey(entry.id), entry);
  // Parents are read only now that the edges and the run are stored, so a parent that ends meanwhile finds both.
  const stored = (isRun(first) && (await review(context, first, { barrier }))?.stored) || first;
  return { stored, after: stored.value, isNew: first.value === entry };
}
