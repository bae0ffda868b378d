import pMap from "p-map";
import { entryKey, ledgerKey } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import { decide } from "../../rules/runs/decide.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { isOwnEnd, type Transition } from "../../rules/runs/transition.ts";
import { emptyLedger, setLimitName } from "../../rules/scheduling/ledger.ts";
import { applyBarrier, type Barrier } from "../../rules/sets/barrier.ts";
import type { Context } from "../context.ts";
import { markers, newMarker } from "../markers.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { ledgers } from "../scheduling/ledger.ts";
import { momentOf } from "./commit.ts";
import { putEdges } from "./edges.ts";
import { review } from "./review.ts";
import { entries, isRun } from "./store.ts";
import { newMark, unfinished } from "./unfinished.ts";

export interface Created extends Transition {
  stored: Stored<Entry>;
}

/** Stores each entry unless it exists, after its marks and its edges. The caller calls `afterCommit`. */
export async function createEntries(context: Context, planned: Entry[], barrier: Barrier): Promise<Created[]> {
  const marks = planned.map((entry) => newMark(context, entry));
  const live = planned.flatMap(({ id, path }) => (path.length === 0 ? [newMarker(context, { kind: "run", id })] : []));
  const expansions = planned.flatMap(({ id, kind }) =>
    kind === "run" ? [] : [newMarker(context, { kind: "expansion", id })],
  );
  await Promise.all([unfinished.putMany(context, marks), markers.putMany(context, [...live, ...expansions])]);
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
  const reviewed = isRun(first) ? await review(context, first, { barrier }) : undefined;
  const stored = reviewed?.stored ?? first;
  const marks = [...(entry.marks ?? []), ...(reviewed?.marks ?? [])];
  return { stored, after: stored.value, isNew: first.value === entry, marks, isQuiet: !isOwnEnd(stored.value, marks) };
}
