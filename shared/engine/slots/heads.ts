import { quote } from "../../contract/errors.ts";
import type { Stored } from "../../ports/table.ts";
import { deadlineOf, stop } from "../../rules/runs/decide.ts";
import { setsAround } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import { applyBarrier, barrierOf, isBarred } from "../../rules/sets/barrier.ts";
import type { QueueEntry } from "../../rules/slots/choose.ts";
import { isQueuedWith } from "../../rules/slots/ledger.ts";
import type { Context } from "../context.ts";
import { advance, type Edit } from "../runs/commit.ts";
import { isRun, readEntries } from "../runs/store.ts";
import { type OpenLedger, readLedgers, writeLedger } from "./ledger.ts";
import { laneHeads, queueEntries, queueEntryOf } from "./queue.ts";

export interface Heads {
  entries: QueueEntry[];
  runs: Map<string, Stored<Run>>;
  limits: Map<string, OpenLedger>;
}

/**
 * The heads of a group's lanes, each checked against its run, with the limits that they need.
 * Undefined means that something had to be put right first, and the caller should ask again.
 */
export async function readHeads(
  context: Context,
  group: string,
  groupExists: boolean,
  toDispatch: Set<string>,
): Promise<Heads | undefined> {
  const hints = await laneHeads(context, group);
  const limitNames = hints.flatMap(({ value }) => Object.keys(value.limits));
  // Limits before runs: a grant to a run that has ended since then fails on its set's limit, which was written after.
  const limits = await readLedgers(context, "limit", limitNames);
  const found = await readEntries(
    context,
    hints.flatMap(({ value }) => [value.id, ...setsAround(value.id)]),
  );
  const runs = new Map(found.filter(isRun).map((stored) => [stored.value.id, stored]));
  const entries: QueueEntry[] = [];

  for (const { key, value: entry } of hints) {
    const stored = runs.get(entry.id);
    if (!stored || !isQueuedWith(stored.value, entry.ticket)) {
      // The writer of the newer ticket may have died before it put its entry.
      if (stored?.value.status === "queued") {
        const current = queueEntryOf(stored.value);
        await queueEntries.put(context, current.key, current.value);
        toDispatch.add(current.value.group);
      }
      await queueEntries.delete(context, key);
      return undefined;
    }
    const barrier = barrierOf(entry.id, found);
    const barred = isBarred(stored.value, barrier);
    // The set's own resync is ending these runs, and dispatches when it is through.
    if (barred && barrier.resyncing && !barrier.removing) continue;

    const goneLimit = Object.keys(entry.limits).find((name) => !limits.has(name));
    const gone = groupExists ? goneLimit && `limit ${quote(goneLimit)}` : `group ${quote(group)}`;
    if (gone || barred || context.clock.now() >= (deadlineOf(stored.value) ?? Number.POSITIVE_INFINITY)) {
      const edit: Edit<Run> = (run, { now }) => {
        if (!isQueuedWith(run, entry.ticket)) return;
        if (gone) stop(run, "failed", `its ${gone} has been removed`, now);
        else applyBarrier(run, barrier, now);
      };
      await advance(context, stored, edit, toDispatch);
      return undefined;
    }
    entries.push(entry);
  }

  // Whoever frees a limit dispatches the groups that it lists, so be listed before relying on that.
  const unlisted = [...limits.values()].filter((limit) => !limit.groups.includes(group));
  await Promise.all(unlisted.map((limit) => writeLedger(context, limit, { groups: [...limit.groups, group] })));
  return unlisted.length > 0 ? undefined : { entries, runs, limits };
}
