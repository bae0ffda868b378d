import { laneOf, past, queueKey, queueOf } from "../../ports/keys.ts";
import type { Key } from "../../ports/store.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { claimOf } from "../../rules/runs/attempt.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import type { QueueEntry } from "../../rules/slots/choose.ts";
import { sortable } from "../../rules/sortable.ts";
import { slotsNeeded, workersOf } from "../../rules/spec/effective.ts";

export const queueEntries = new Table<QueueEntry>("slotsTable");

const HIGHEST_PRIORITY = 1_000_000;

export function queueEntryOf(run: Run): { key: Key; value: QueueEntry } {
  const claim = claimOf(run);
  const slots = slotsNeeded(workersOf(run.given, run.defaults));
  const age = [sortable(rootOf(run.id)), ...run.path.map((position) => sortable(position, 5))].join(".");
  const order = `${sortable(HIGHEST_PRIORITY - (run.given.priority ?? 0), 7)}#${age}`;
  // A lane holds the runs that need exactly the same, so whatever stops its head stops all of it.
  const lane = hashOf([claim.limits, slots], 16);
  return {
    key: queueKey(claim.group, lane, order, claim.ticket),
    value: { ...claim, id: run.id, slots, order },
  };
}

/** The first entry of each lane, at one read per lane however long the queue is. */
export async function laneHeads(ports: TablePorts, group: string): Promise<Stored<QueueEntry>[]> {
  const heads: Stored<QueueEntry>[] = [];
  let after: string | undefined;
  do {
    const { items, next } = await queueEntries.page(ports, queueOf(group), { after, limit: 1 });
    heads.push(...items);

    after = next && items[0] && past(laneOf(items[0].key));
  } while (after);
  return heads;
}

/** How many entries of the group come before this one, counting no further than `most`. */
export async function countAhead(ports: TablePorts, entry: QueueEntry, most: number): Promise<number> {
  let ahead = 0;
  for (const { key } of await laneHeads(ports, entry.group)) {
    for await (const { value } of queueEntries.each(ports, key.pk, { prefix: `${laneOf(key)}#`, limit: 250 })) {
      if (value.order >= entry.order) break;
      if (++ahead >= most) return most;
    }
  }
  return ahead;
}
