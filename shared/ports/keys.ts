import type { Work } from "../contract/protocol.ts";
import { hashOf } from "../rules/hash.ts";
import { rootOf } from "../rules/runs/id.ts";
import { type LedgerKind, poolId, type Ticket } from "../rules/scheduling/ledger.ts";
import { type LaneNeeds, laneOf, type QueueEntry, sweepOrderOf } from "../rules/scheduling/queue-entry.ts";
import { sortable } from "../rules/sortable.ts";
import type { Key } from "./store.ts";

// Every key layout.

export const COUNTERS = ["runs", "changes", "tasks"] as const;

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

/** A sort key past all that start like this. */
export function past(prefix: string): string {
  return `${prefix}~`;
}

export const SUBMISSIONS = "runs";

/** The partitions that belong to one submission alone, and go when it is cleaned. */
export const PARTS = ["members", "edges", "tally", "attempts", "results", "plan"] as const;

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

export function seriesKey(id: string, name: string): Key {
  return { pk: partOf("results", id), sk: `series#${id}#${name}` };
}

/** The trials that one rerun begins anew compete only with each other. */
export function rungKey(sweep: string, rerun: number, rung: number): Key {
  return { pk: partOf("results", sweep), sk: `rung#${sweep}#${rerun}#${rung}` };
}

export function streamKey(stream: string): Key {
  return { pk: `stream#${stream}`, sk: "writer" };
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

export const MARKER_PARTITIONS = {
  /** Every live submission. */
  submissions: "live#runs",
  /** Unfinished work on anything but a run. */
  other: "live#other",
} as const;

export function markerKey({ kind, id }: Work, generation = 0): Key {
  if (kind !== "run") return { pk: MARKER_PARTITIONS.other, sk: `${kind}#${id}#${generation}` };

  return { pk: MARKER_PARTITIONS.submissions, sk: `${sortableId(id)}#${generation}` };
}

export const CHANGES = "changes";

export function changeKey(number: number | string): Key {
  return { pk: CHANGES, sk: sortable(number, 15) };
}

export function ledgerKey(kind: LedgerKind, name: string): Key {
  return { pk: poolId(kind, name), sk: "ledger" };
}

export const UNFINISHED = "unfinished";

/** With `members`, also those of a submission's runs. */
export function unfinishedOf(id: string, members = false): Slice {
  return { pk: UNFINISHED, prefix: sortableId(id) + (members ? "" : "#") };
}

export function unfinishedKey(id: string, mark: string): Key {
  return keyIn(unfinishedOf(id), mark);
}

export const DUE = "due";

export function dueKey(at: number, { id, ticket }: Ticket): Key {
  return { pk: DUE, sk: `${sortable(Math.ceil(at), 15)}#${sortableId(id)}#${ticket}` };
}

/** A sort key past all that are due by then. */
export function pastDue(at: number): string {
  return past(sortable(Math.floor(at), 15));
}

/** A group's queue in order. */
export function queueOf(group: string): Slice {
  return { pk: `waiting#${group}`, prefix: "all#" };
}

/** The same entries by lane: all lanes, or those whose path starts like this. */
export function lanesOf(group: string, path: string[] = []): Slice {
  return { pk: queueOf(group).pk, prefix: `lane#${path.map((part) => `${part}/`).join("")}` };
}

/** The lanes of named users come first. */
export const PAST_USERS = past("lane#@");

function userPart(user: string | undefined): string {
  return `@${hashOf(user, 12)}`;
}

export function userLanesOf(group: string, user: string): Slice {
  return lanesOf(group, [userPart(user)]);
}

/** The lane that these runs are in. */
export function sliceOf(needs: LaneNeeds): Slice {
  return lanesOf(needs.group, [...(needs.isNamed ? [userPart(needs.user)] : []), ...laneOf(needs)]);
}

/** Lists the named users who have runs in a group's lanes, by priority. */
export function rosterOf(group: string): Slice {
  return { pk: queueOf(group).pk, prefix: "roster#" };
}

export function rosterKey(entry: QueueEntry): Key {
  const [priority] = entry.order.split("#");
  return keyIn(
    rosterOf(entry.group),
    `${laneOf(entry).join("/")}#${priority}${entry.isPromised ? "!" : ""}#${userPart(entry.user)}`,
  );
}

export function laneIn(listing: Key): string {
  return listing.sk.split("#")[1] ?? "";
}

/** Starts the keys of this entry and of the members of its sweep that need the same, for as long, in one project. */
export function cohortOf(entry: QueueEntry): string {
  return `${sweepOrderOf(entry)}#${hashOf([laneOf(entry), entry.timeout, entry.grace, ...(entry.project ? [entry.project] : [])], 12)}#`;
}

export function queueKeys(entry: QueueEntry): Key[] {
  const rest = `${cohortOf(entry)}${entry.isSweepMember ? entry.order.split(".").at(-1) : ""}#${sortable(entry.ticket, 6)}`;
  return [keyIn(queueOf(entry.group), rest), keyIn(sliceOf(entry), rest)];
}

/** Where format 1 listed the live members of sweeps and pipelines, and a group's queue. */
export const FORMAT_1_MEMBERS = "live#members";

export function format1QueueOf(group: string): string {
  return `queue#${group}`;
}

export const GROUPS = "groups";
export const LIMITS = "limits";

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

export const USERS: Key = { pk: "users", sk: "users" };

export function formerUserKey(name: string): Key {
  return { pk: USERS.pk, sk: `former#${name.toLowerCase()}` };
}

export const AUDIT = "audit";

export function auditKey(at: number, ...parts: string[]): Key {
  return { pk: AUDIT, sk: [sortable(at, 15), ...parts].join("#") };
}

/** Copies of the trail's entries that reached one submission. They outlive it. */
export function auditOf(id: string): string {
  return `audit#${rootOf(id)}`;
}

export const POLICY: Key = { pk: "policy", sk: "policy" };

export const BOOKS: Key = { pk: "books", sk: "books" };

/** The charges that are not in the books and the daily sums yet. */
export const UNBILLED = "unbilled";

export function unbilledKey(charge: string): Key {
  return { pk: UNBILLED, sk: charge };
}

export function billedKey(day: string, charge: string): Key {
  return { pk: `charges#${day}`, sk: charge };
}

export const DAILY_SUMS = "usage";

export function dailySumKey(day: string, dimensions: string): Key {
  return { pk: DAILY_SUMS, sk: `${day}#${hashOf(dimensions, 24)}` };
}

export function partyPortKey(port: number): Key {
  return { pk: "party-ports", sk: String(port) };
}

export const PEERS = "peers";

export function peerKey(name: string): Key {
  return { pk: PEERS, sk: name };
}

export const OWN_ID: Key = { pk: "layout", sk: "id" };

export const HOSTED = "hosted";

export function hostedOf(user: string): Slice {
  return { pk: HOSTED, prefix: `${user.toLowerCase()}#` };
}

export function hostedKey(user: string, id: string): Key {
  return keyIn(hostedOf(user), sortableId(id));
}

/** What is kept of a hosted run that has been cleaned lies beside its idempotency key, and is listed by time. */
export function remainsKey(hashedKey: string): Key {
  return { ...idempotencyKey(hashedKey), sk: "remains" };
}

export const REMAINS = "remains";

export function remainsListingKey(at: number, hashedKey: string): Key {
  return { pk: REMAINS, sk: `${sortable(at, 15)}#${hashedKey}` };
}

export const IAM_REVOCATIONS: Slice = { pk: "revocations", prefix: "iam-" };

/** By a token's hash, or by that of a user's IAM patterns. */
export function revocationKey(id: string): Key {
  return { pk: IAM_REVOCATIONS.pk, sk: id };
}

export const PEER_UPLOADS = "peer-uploads";

export function peerUploadKey(id: string): Key {
  return { pk: PEER_UPLOADS, sk: id };
}
