import type { Selection } from "../../contract/schema/change.ts";
import { isEnded, type Status } from "../../contract/schema/status.ts";
import { MARKER_PARTITIONS, past, SUBMISSIONS } from "../../ports/keys.ts";
import type { Stored, TablePorts } from "../../ports/table.ts";
import { isSameUser } from "../../rules/people/access.ts";
import { type Entry, projectOf } from "../../rules/runs/entry.ts";
import { userOf } from "../../rules/runs/owner.ts";
import type { Run } from "../../rules/runs/run.ts";
import { groupOf, memberId, type Plan, plannedEntry } from "../../rules/sets/plan.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { sortable } from "../../rules/sortable.ts";
import { markers } from "../markers.ts";
import { readPlan } from "../sets/plans.ts";
import { readStatuses } from "../sets/tally.ts";
import { growingPages } from "./growing-pages.ts";
import { entries, isRun, readEntries } from "./store.ts";

const PAGE = 100;

export type StatusFilter = Selection["status"];

export function matchesStatus(status: Status, filter: StatusFilter): boolean {
  return !filter || filter.includes(status) || filter.includes(isEnded(status) ? "ended" : "live");
}

export function isLiveOnly(filter: StatusFilter): boolean {
  return filter?.every((word) => word === "live" || (word !== "ended" && !isEnded(word))) ?? false;
}

/** A tally knows `starting` and `stopping` as `running`. */
export function mayMatchStatus(tallied: Status, filter: StatusFilter): boolean {
  const candidates: Status[] = tallied === "running" ? ["starting", "running", "stopping"] : [tallied];
  return candidates.some((status) => matchesStatus(status, filter));
}

export function mayBeInGroup(entry: Entry, group: string | undefined): boolean {
  return group === undefined || (entry.kind === "run" ? groupOf(entry.given) === group : entry.groups.includes(group));
}

export function matchesUser(entry: Entry, user: string | undefined): boolean {
  return user === undefined || isSameUser(userOf(entry), user);
}

export function matchesProject(entry: Entry, project: string | undefined): boolean {
  return project === undefined || projectOf(entry) === project;
}

export interface SubmissionRange {
  /** Go by the markers, so that the cost does not grow with history. */
  liveOnly?: boolean;
  newestFirst?: boolean;
  /** The id to start at. */
  from?: string;
  pageSize?: number;
}

export async function* submissions(ports: TablePorts, range: SubmissionRange): AsyncGenerator<Stored<Entry>> {
  const { liveOnly, newestFirst: reverse, from, pageSize: limit = PAGE } = range;
  const keys = { after: from && past(sortable(reverse ? from : Number(from) - 1)), reverse, limit };
  if (!liveOnly) {
    for await (const page of growingPages(ports, entries, SUBMISSIONS, keys)) {
      yield* page.filter(({ value }) => !value.removed);
    }
    return;
  }
  let latest: string | undefined;
  for await (const page of growingPages(ports, markers, MARKER_PARTITIONS.submissions, keys)) {
    // A submission has a marker for each generation that is not quite finished.
    const ids = page.map(({ value }) => value.id).filter((id) => id !== latest);
    yield* (await readEntries(ports, ids)).filter(({ value }) => !isEnded(value.status));
    latest = ids.at(-1) ?? latest;
  }
}

/** An entry as it was read or, if its set has yet to store it, as it is planned. */
export type StoredOrPlanned = Stored<Entry> | Entry;

export function isStored(entry: StoredOrPlanned): entry is Stored<Entry> {
  return "revision" in entry;
}

export function entryOf(entry: StoredOrPlanned): Entry {
  return isStored(entry) ? entry.value : entry;
}

export interface Found {
  run: Run;
  /** Absent for a member that its set has yet to store. */
  stored?: Stored<Run>;
}

export interface RunRange {
  /** The path of the run to start at. */
  from?: number[];
  /** Lets a sweep's tally spare the reading of runs that cannot match. The caller still has to check. */
  status?: StatusFilter;
}

/** The runs that an entry stands for, in order. */
export async function* runsOf(
  ports: TablePorts,
  entry: StoredOrPlanned,
  range: RunRange = {},
  known?: Plan,
): AsyncGenerator<Found> {
  const value = entryOf(entry);
  if (value.kind === "run") return yield { run: value, stored: isStored(entry) && isRun(entry) ? entry : undefined };

  const first = range.from?.[value.path.length] ?? 0;
  const tallied = range.status && value.kind === "sweep" ? await readStatuses(ports, value) : undefined;
  const positions = Array.from({ length: value.total - first }, (_, offset) => first + offset).filter(
    (position) => !tallied || mayMatchStatus(tallied[position] ?? value.initial, range.status),
  );
  if (positions.length === 0) return;
  const plan = known ?? (await readPlan(ports, value.id));
  if (!plan) return;
  for (let start = 0; start < positions.length; start += PAGE) {
    for (const member of await membersAt(ports, plan, value, positions.slice(start, start + PAGE))) {
      const position = entryOf(member).path.at(-1);
      yield* runsOf(ports, member, { ...range, from: position === first ? range.from : undefined }, plan);
    }
  }
}

export async function membersAt(
  ports: TablePorts,
  plan: Plan,
  set: RunSet,
  positions: number[],
): Promise<StoredOrPlanned[]> {
  const ids = positions.map((position) => memberId(plan, set, position));
  const found = new Map((await readEntries(ports, ids)).map((stored) => [stored.value.id, stored]));
  return positions.map((position, at) => found.get(ids[at] ?? "") ?? plannedEntry(plan, [...set.path, position]));
}

export async function firstLiveRun(ports: TablePorts, matches: (run: Run) => boolean): Promise<Run | undefined> {
  for await (const submission of submissions(ports, { liveOnly: true })) {
    for await (const { run } of runsOf(ports, submission, { status: ["live"] })) {
      if (!isEnded(run.status) && matches(run)) return run;
    }
  }
  return undefined;
}
