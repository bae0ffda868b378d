import { CARDS } from "../../contract/protocol.ts";
import { queueKeys, queueOf } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { type PoolId, poolId } from "../../rules/scheduling/ledger.ts";
import type { QueueEntry } from "../../rules/scheduling/queue-entry.ts";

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

/** A group's entries, the best first. */
export async function* queued(ports: TablePorts, group: string, limit: number): AsyncGenerator<QueueEntry> {
  const { pk, prefix } = queueOf(group);
  for await (const { value } of queueEntries.each(ports, pk, { prefix, limit })) if (!value.isPlaceholder) yield value;
}

/** The pools in which an entry may have held others up. The group stands for its caps, which dispatching adds. */
export function poolsAskedBy({ machine }: Ports, entry: QueueEntry): PoolId[] {
  const limits = Object.keys(entry.limits).map((name) => poolId("limit", name));
  return [poolId("group", entry.group), ...limits, ...(machine?.cards().length ? [CARDS] : [])];
}
