import { CARDS } from "../../contract/protocol.ts";
import { DEFAULT_GROUP } from "../../contract/schema/group.ts";
import {
  cohortOf,
  lanesOf,
  ledgerKey,
  PAST_USERS,
  past,
  queueKeys,
  queueOf,
  sliceOf,
  userLanesOf,
} from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { turnOf } from "../../rules/scheduling/fair-share.ts";
import { emptyLedger, type PoolId, poolId } from "../../rules/scheduling/ledger.ts";
import {
  type LaneNeeds,
  priorityIn,
  type QueueEntry,
  sweepOrderOf,
  withPriority,
} from "../../rules/scheduling/queue-entry.ts";
import { ledgers } from "./ledger.ts";
import { enrol } from "./roster.ts";

/** Each entry is stored twice: in its group's order, and in its lane. */
export const queueEntries = new Table<QueueEntry>("slotsTable");

export async function enqueue(ports: TablePorts, entries: QueueEntry[]): Promise<void> {
  await queueEntries.putMany(
    ports,
    entries.flatMap((value) => queueKeys(value).map((key) => ({ key, value }))),
  );
  await enrol(ports, entries);
  for (const group of new Set(entries.filter(isAtPeers).map((entry) => entry.group)))
    await noteRunsAtPeers(ports, group, true);
}

function isAtPeers({ jobs }: QueueEntry): boolean {
  return jobs.length === 0;
}

async function noteRunsAtPeers(ports: TablePorts, group: string, hasRunsAtPeers: true | undefined): Promise<void> {
  await ledgers.update(ports, ledgerKey("group", group), (stored) => {
    const ledger = stored ?? (group === DEFAULT_GROUP ? emptyLedger() : undefined);
    return ledger && ledger.hasRunsAtPeers !== hasRunsAtPeers ? { ...ledger, hasRunsAtPeers } : undefined;
  });
}

/** Spares a group's dispatchers the search, once its queue is short and has none. Like an enqueuer, it writes and then reads. */
export async function forgetRunsAtPeers(ports: TablePorts, group: string): Promise<void> {
  const { pk, prefix } = queueOf(group);
  const mayHaveAny = async (): Promise<boolean> => {
    const { items, next } = await queueEntries.page(ports, pk, { prefix, limit: 16 });
    return next !== undefined || items.some(({ value }) => isAtPeers(value));
  };
  if (await mayHaveAny()) return;
  await noteRunsAtPeers(ports, group, undefined);
  if (await mayHaveAny()) await noteRunsAtPeers(ports, group, true);
}

export function dequeue(ports: TablePorts, entries: QueueEntry[]): Promise<void> {
  return queueEntries.deleteMany(ports, entries.flatMap(queueKeys));
}

/** How many runs of its group go before this one, reading no further than `most`, and the best order among them. */
export async function placeInQueue(
  ports: TablePorts,
  entry: QueueEntry,
  most: number,
  counts: (other: QueueEntry) => boolean,
): Promise<{ ahead: number; first?: string; isPartial: boolean }> {
  const { pk, prefix } = queueOf(entry.group);
  const earlier: string[] = [];
  let after: string | undefined;
  let read = 0;
  do {
    const page = await queueEntries.page(ports, pk, { prefix, after, limit: 250 });
    const entries = page.items.map(({ value }) => value).filter((other) => !other.isPlaceholder && counts(other));
    read += page.items.length;
    earlier.push(...entries.map(({ order }) => order).filter((order) => order < entry.order));
    const last = page.items.at(-1)?.value;
    // A sweep's members lie together by their needs, so another cohort of its own sweep may hold earlier ones.
    if (!last || !page.next || last.order < entry.order) after = page.next;
    else after = sweepOrderOf(last) === sweepOrderOf(entry) ? past(prefix + cohortOf(last)) : undefined;
  } while (after && read < most);
  return { ahead: earlier.length, first: earlier.sort()[0], isPartial: after !== undefined };
}

/** How many runs of its turn and priority go before this one, among the first `most` that the turn has in its group. */
export async function aheadInOwnLanes(
  ports: TablePorts,
  entry: QueueEntry,
  most: number,
  counts: (other: QueueEntry) => boolean,
): Promise<{ ahead: number; isPartial: boolean }> {
  const turn = turnOf(entry);
  const { pk, prefix } = turn ? userLanesOf(entry.group, turn) : lanesOf(entry.group);
  const start = withPriority("#", priorityIn(entry.order));
  let [ahead, read] = [0, 0];
  for await (const { value } of queueEntries.each(ports, pk, {
    prefix,
    after: turn ? undefined : PAST_USERS,
    limit: 250,
  })) {
    if (read++ === most) return { ahead, isPartial: true };
    if (!value.isPlaceholder && value.order > start && value.order < entry.order && counts(value)) ahead++;
  }
  return { ahead, isPartial: false };
}

/** The first run that a lane has at a priority. The roster may list a lane that has none. */
export async function firstInLane(
  ports: TablePorts,
  lane: LaneNeeds,
  priority: number,
): Promise<QueueEntry | undefined> {
  const { pk, prefix } = sliceOf(lane);
  const { items } = await queueEntries.page(ports, pk, { prefix: prefix + withPriority("#", priority), limit: 1 });
  return items[0]?.value;
}

/** The pools in which an entry competes. The group stands for its caps, which dispatching adds. */
export function poolsAskedBy({ machine }: Ports, entry: QueueEntry): PoolId[] {
  const limits = Object.keys(entry.limits).map((name) => poolId("limit", name));
  return [poolId("group", entry.group), ...limits, ...(machine?.cards().length ? [CARDS] : [])];
}
