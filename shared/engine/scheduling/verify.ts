import { quote } from "../../contract/errors.ts";
import type { Stored } from "../../ports/table.ts";
import { deadlineOf, stop } from "../../rules/runs/decide.ts";
import { setOf, setsAround } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import { queuedAs } from "../../rules/runs/transition.ts";
import { isQueuedWith, type PoolId, poolId, poolOf } from "../../rules/scheduling/ledger.ts";
import { type QueueEntry, queueEntryOf } from "../../rules/scheduling/queue-entry.ts";
import { applyBarrier, barrierOf, isBarred } from "../../rules/sets/barrier.ts";
import type { Context } from "../context.ts";
import { advance, type Edit } from "../runs/commit.ts";
import { isRun, readEntries } from "../runs/store.ts";
import { dequeue, enqueue } from "./queue.ts";
import type { Survey } from "./survey.ts";

/**
 * Checks entries against their runs, which are read after the ledgers: a grant to a run that has ended since then fails
 * on a ledger that was written after. Undefined means that something had to be put right, and must be surveyed again.
 */
export async function verifyEntries(
  context: Context,
  survey: Survey,
  entries: QueueEntry[],
  passedOver: Set<string>,
  toDispatch: Set<PoolId>,
): Promise<Map<string, Stored<Run>> | undefined> {
  const found = await readEntries(
    context,
    entries.flatMap(({ id }) => [id, ...setsAround(id)]),
  );
  const byId = new Map(found.map((stored) => [stored.value.id, stored]));
  const stale: QueueEntry[] = [];
  const current: QueueEntry[] = [];
  let isSound = true;
  for (const entry of entries) {
    const stored = byId.get(entry.id);
    const missing = survey.missingFor(entry);
    if (entry.isPlaceholder) {
      if (!stored || !queuedAs(stored.value) || missing) stale.push(entry);
      continue;
    }
    if (!isRun(stored) || !isQueuedWith(stored.value, entry.ticket)) {
      stale.push(entry);
      // The writer of the newer ticket may have died before it put its entry.
      if (isRun(stored) && stored.value.status === "queued") current.push(queueEntryOf(stored.value));
      continue;
    }
    const barrier = barrierOf(
      entry.id,
      setsAround(entry.id).flatMap((id) => byId.get(id) ?? []),
    );
    const barred = isBarred(stored.value, barrier);
    if (!missing && !barred && context.clock.now() < (deadlineOf(stored.value) ?? Number.POSITIVE_INFINITY)) continue;
    isSound = false;
    // The set's own resync is ending these runs, and dispatches when it is through.
    if (barred && barrier.resyncing && !barrier.removing) {
      passedOver.add(entry.isSweepMember ? (setOf(entry.id) ?? entry.id) : entry.id);
      continue;
    }
    const edit: Edit<Run> = (run, { now }) => {
      if (!isQueuedWith(run, entry.ticket)) return;
      if (missing)
        stop(run, "failed", `its ${poolOf(missing).kind} ${quote(poolOf(missing).name)} has been removed`, now);
      else applyBarrier(run, barrier, now);
    };
    await advance(context, stored, edit, toDispatch);
  }
  await enqueue(context, [...new Map(current.map((entry) => [entry.id, entry])).values()]);
  await dequeue(context, stale);
  for (const { group } of current) toDispatch.add(poolId("group", group));
  return isSound && stale.length === 0
    ? new Map(found.filter(isRun).map((stored) => [stored.value.id, stored]))
    : undefined;
}
