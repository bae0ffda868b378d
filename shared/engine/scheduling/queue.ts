import { CARDS } from "../../contract/protocol.ts";
import { cohortOf, past, queueKeys, queueOf } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { type PoolId, poolId } from "../../rules/scheduling/ledger.ts";
import { type QueueEntry, sweepOrderOf } from "../../rules/scheduling/queue-entry.ts";

/** Each entry is stored twice: in its group's order, and in its lane. */
export const queueEntries = new Table<QueueEntry>("slotsTable");

export function enqueue(ports: TablePorts, entries: QueueEntry[]): Promise<void> {
  return queueEntries.putMany(
    ports,
    entries.flatMap((value) => queueKeys(value).map((key) => ({ key, value }))),
  );
}

export function dequeue(ports: TablePorts, entries: QueueEntry[]): Promise<void> {
  return queueEntries.deleteMany(ports, entries.flatMap(queueKeys));
}

/** How many runs of its group go before this one, counting no further than `most`, and the best order among them. */
export async function placeInQueue(
  ports: TablePorts,
  entry: QueueEntry,
  most: number,
): Promise<{ ahead: number; first?: string }> {
  const { pk, prefix } = queueOf(entry.group);
  const earlier: string[] = [];
  let after: string | undefined;
  do {
    const page = await queueEntries.page(ports, pk, { prefix, after, limit: 250 });
    const entries = page.items.map(({ value }) => value).filter(({ isPlaceholder }) => !isPlaceholder);
    earlier.push(...entries.map(({ order }) => order).filter((order) => order < entry.order));
    const last = page.items.at(-1)?.value;
    // A sweep's members lie together by their needs, so another cohort of its own sweep may hold earlier ones.
    if (!last || !page.next || last.order < entry.order) after = page.next;
    else after = sweepOrderOf(last) === sweepOrderOf(entry) ? past(prefix + cohortOf(last)) : undefined;
  } while (after && earlier.length < most);
  return { ahead: Math.min(earlier.length, most), first: earlier.sort()[0] };
}

/** The pools in which an entry competes. The group stands for its caps, which dispatching adds. */
export function poolsAskedBy({ machine }: Ports, entry: QueueEntry): PoolId[] {
  const limits = Object.keys(entry.limits).map((name) => poolId("limit", name));
  return [poolId("group", entry.group), ...limits, ...(machine?.cards().length ? [CARDS] : [])];
}
