import type { Work } from "../contract/protocol.ts";
import { hashOf } from "../rules/hash.ts";
import { rootOf } from "../rules/runs/id.ts";
import type { LedgerKind } from "../rules/slots/ledger.ts";
import { sortable } from "../rules/sortable.ts";
import type { Key } from "./store.ts";

// Every key layout. In a sort key "#" ends a field, and "$" sorts just past it.

export function counterKey(counter: string): Key {
  return { pk: "counters", sk: counter };
}

/** Where the reconciler remembers how far it got with one of its chores. */
export function reconcilerKey(chore: string): Key {
  return { pk: "reconciler", sk: chore };
}

export function idempotencyKey(hashedKey: string): Key {
  return { pk: `key#${hashedKey}`, sk: "key" };
}

/** The sort key just past all that start with this field. */
export function past(field: string): string {
  return `${field}$`;
}

export const SUBMISSIONS = "runs";

/** The partitions that belong to one submission alone, and go when it is cleaned. */
export const PARTS = ["members", "edges", "tally", "attempts", "plan"] as const;

export function partOf(part: (typeof PARTS)[number], id: string): string {
  return `${part}#${rootOf(id)}`;
}

export function entryKey(id: string): Key {
  return { pk: id.includes(".") ? partOf("members", id) : SUBMISSIONS, sk: sortableId(id) };
}

function sortableId(id: string): string {
  return id.replace(/(?<=^|\.)\d+/g, (number) => sortable(number));
}

export function planKey(id: string): Key {
  return { pk: partOf("plan", id), sk: "plan" };
}

/** The items under one prefix of a partition. */
export interface Slice {
  pk: string;
  prefix: string;
}

function keyIn({ pk, prefix }: Slice, rest: string): Key {
  return { pk, sk: prefix + rest };
}

export function attemptsOf(id: string): Slice {
  return { pk: partOf("attempts", id), prefix: `${id}#` };
}

export function attemptKey(id: string, number: number): Key {
  return keyIn(attemptsOf(id), sortable(number));
}

export function tallyOf(set: string): Slice {
  return { pk: partOf("tally", set), prefix: `${set}#` };
}

export function tallyKey(set: string, page: number): Key {
  return keyIn(tallyOf(set), sortable(page, 3));
}

export function edgesOf(parent: string): Slice {
  return { pk: partOf("edges", parent), prefix: `${parent}>` };
}

export function edgeKey(parent: string, child: string): Key {
  return keyIn(edgesOf(parent), child);
}

export const ENDS = "ends";

export function endKey(id: string, endedAt: number): Key {
  return { pk: ENDS, sk: `${sortable(endedAt, 15)}#${sortable(id)}` };
}

/** Kept apart so that a large sweep cannot delay the reconciler's look at anything else. */
export const MARKER_PARTITIONS = { submissions: "live#runs", members: "live#members", other: "live#other" } as const;

export function markerKey({ kind, id }: Work, generation = 0): Key {
  if (kind !== "run") return { pk: MARKER_PARTITIONS.other, sk: `${kind}#${id}#${generation}` };
  const pk = id.includes(".") ? MARKER_PARTITIONS.members : MARKER_PARTITIONS.submissions;

  return { pk, sk: `${sortableId(id)}#${generation}` };
}

export function memberMarkersOf(submission: string): Slice {
  return { pk: MARKER_PARTITIONS.members, prefix: `${sortable(submission)}.` };
}

export const CHANGES = "changes";

export function changeKey(number: number | string): Key {
  return { pk: CHANGES, sk: sortable(number, 15) };
}

export function ledgerKey(kind: LedgerKind, name: string): Key {
  return { pk: `${kind}#${name}`, sk: "ledger" };
}

export function queueOf(group: string): string {
  return `queue#${group}`;
}

export function queueKey(group: string, lane: string, order: string, ticket: number): Key {
  return { pk: queueOf(group), sk: `${lane}#${order}#${sortable(ticket, 6)}` };
}

export const GROUPS = "groups";
export const LIMITS = "limits";

export function laneOf(key: Key): string {
  return key.sk.slice(0, key.sk.indexOf("#"));
}

/** The variables of all runs have a group's shape, so that one read fetches both. */
export const ALL_RUNS: Key = { pk: "environment", sk: "all" };

export function groupKey(name: string): Key {
  return { pk: GROUPS, sk: name };
}

export function limitKey(name: string): Key {
  return { pk: LIMITS, sk: name };
}

export const ALL_TASKS = "tasks";

function taskSortKey(id: string): string {
  return sortable(id.slice("t-".length));
}

export function taskKey(id: string): Key {
  return { pk: ALL_TASKS, sk: taskSortKey(id) };
}

export function taskSpecKey(id: string): Key {
  return { pk: `task#${id}`, sk: "spec" };
}

/** Lists the tasks that have, or had, this name, tag or project. */
export function taskHintsOf(field: string, value: string): string {
  return `tasks#${field}#${hashOf(value)}`;
}

export function taskIdempotencyKey(key: string): Key {
  return { pk: `task-key#${hashOf(key)}`, sk: "task" };
}

export const SCHEDULES = "schedules";

export function scheduleKey(name: string): Key {
  return { pk: SCHEDULES, sk: name };
}

export const TRIGGERS = "triggers";

export function firingsOf(schedule: string): string {
  return `firings#${schedule}`;
}

export function firingKey(id: string): Key {
  const at = id.indexOf("@");
  return { pk: firingsOf(id.slice(0, at)), sk: id.slice(at + 1) };
}

export const OVERLAP_STATES = "schedule-gates";

export function overlapKey(schedule: string): Key {
  return { pk: OVERLAP_STATES, sk: schedule };
}

export const BACKFILLS = "backfills";

export function backfillKey(id: string): Key {
  return { pk: BACKFILLS, sk: id };
}

export function callsOf(resolver: string): string {
  return `resolver-calls#${resolver}`;
}

export function callKey(resolver: string, firing: string): Key {
  return { pk: callsOf(resolver), sk: firing };
}

export function triggerKey(schedule: string): Key {
  return { pk: TRIGGERS, sk: schedule };
}

export function firstSeenKey(schedule: string, identityHash: string): Key {
  return { pk: `fired#${schedule}`, sk: identityHash };
}
