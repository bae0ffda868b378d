import type { EntryView, RunPage, SetView } from "../../contract/api/views.ts";
import { Refusal } from "../../contract/errors.ts";
import { isActive, STATUSES } from "../../contract/schema/status.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames, requireGroup } from "../../engine/groups/store.ts";
import { latestEnded } from "../../engine/runs/ends.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { isSet, readEntries } from "../../engine/runs/store.ts";
import {
  isLiveOnly,
  matchesProject,
  matchesStatus,
  matchesUser,
  mayBeInGroup,
  mayMatchStatus,
  type RunRange,
  runsOf,
  type StatusFilter,
  submissions,
} from "../../engine/runs/traverse.ts";
import { readLedgers } from "../../engine/scheduling/ledger.ts";
import { readStatuses } from "../../engine/sets/tally.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { holderIds } from "../../rules/scheduling/ledger.ts";
import { type RunSet, sweepStepIds } from "../../rules/sets/set.ts";
import { runView, setView } from "./views.ts";

export interface ListRequest {
  id?: string;
  group?: string;
  user?: string;
  project?: string;
  status?: StatusFilter;
  fold?: boolean;
  order?: "submitted" | "ended";
  cursor?: string;
  limit?: number;
}

const DEFAULT_LIMIT = 100;
/** A page ends early rather than read all of history for a rare match, or outgrow a Lambda's reply. */
const MOST_READ = 2_000;
const MOST_BYTES = 2 * 1024 * 1024;
/** The items in the largest tally. */
const MOST_TALLY_COST = 100;

interface Candidate {
  entry: Entry;
  root: Entry;
  /** What it took to look at it, in runs read. */
  cost: number;
  /** Stands for a set in which no run can match, so that a page can end there too. */
  isMiss?: boolean;
}

export async function listRuns(context: Context, request: ListRequest): Promise<RunPage> {
  if (request.group !== undefined) await requireGroup(context, request.group);
  const runs: EntryView[] = [];
  let read = 0;
  let bytes = 0;
  for await (const { entry, root, cost, isMiss } of candidates(context, request)) {
    if (runs.length >= (request.limit ?? DEFAULT_LIMIT) || read >= MOST_READ || bytes >= MOST_BYTES) {
      return { runs, cursor: [rootOf(root.id), root.endedAt ?? 0, ...entry.path].join("-") };
    }
    const view = isMiss ? undefined : await viewIfMatching(context, entry, request);
    if (view) {
      runs.push(view);
      bytes += Buffer.byteLength(JSON.stringify(view));
    } else read += cost;
  }
  return { runs, cursor: null };
}

async function viewIfMatching(
  context: Context,
  entry: Entry,
  { group, user, project, status }: ListRequest,
): Promise<EntryView | undefined> {
  if (!mayBeInGroup(entry, group) || !matchesUser(entry, user) || !matchesProject(entry, project)) return undefined;
  if (entry.kind === "run") return matchesStatus(entry.status, status) ? runView(context, entry) : undefined;
  const view = await setView(context, entry);
  if (setMatches(view, status)) return view;
  // A pipeline counts a step that is a sweep once, so a running one hides its runs that wait or have failed.
  const named = namedStatuses(status);
  for (const { value: sweep } of named?.length ? (await readEntries(context, sweepStepIds(entry))).filter(isSet) : []) {
    if ((await readStatuses(context, sweep)).some((each) => mayMatchStatus(each, named))) return view;
  }
  return undefined;
}

function namedStatuses(filter: StatusFilter): StatusFilter {
  return filter?.filter((word) => word !== "live" && word !== "ended");
}

/** `live` and `ended` speak of the set as a whole, and a single status of any of its members. */
function setMatches({ status, counts }: SetView, filter: StatusFilter): boolean {
  const named = namedStatuses(filter);
  return matchesStatus(status, filter) || STATUSES.some((each) => counts[each] && mayMatchStatus(each, named));
}

async function* candidates(context: Context, request: ListRequest): AsyncGenerator<Candidate> {
  const { group, user, status, fold, cursor } = request;
  if (cursor !== undefined && !/^[1-9]\d{0,11}-\d{1,15}(-\d{1,5}){0,2}$/.test(cursor)) {
    throw new Refusal("cursor: this is not a cursor of this list");
  }
  const [from, endedAt, ...path] = cursor?.split("-") ?? [];
  for await (const root of rootsOf(context, request, from ? { id: from, endedAt: Number(endedAt) } : undefined)) {
    if (root.kind === "run" || !mayBeInGroup(root, group) || !matchesUser(root, user))
      yield { entry: root, root, cost: 1 };
    else if (fold) yield { entry: root, root, cost: tallyCost(root) };
    else yield* runsIn(context, root, { status, from: rootOf(root.id) === from ? path.map(Number) : undefined });
  }
}

async function* runsIn(context: Context, root: RunSet, range: RunRange): AsyncGenerator<Candidate> {
  let isFirst = true;
  for await (const { run } of runsOf(context, root, range)) {
    yield { entry: run, root, cost: isFirst ? 1 + root.sweepSteps.length : 1 };
    isFirst = false;
  }
  if (isFirst) yield { entry: root, root, cost: tallyCost(root), isMiss: true };
}

/** A small set counts as its runs would, so that a search gets as far as among single runs. */
function tallyCost({ total, sweepSteps }: RunSet): number {
  return Math.min(total, MOST_TALLY_COST) + sweepSteps.length;
}

/** The submissions to look in, by the narrowest index that is sure to hold every match. */
async function* rootsOf(
  context: Context,
  { id, group, status, order, limit = DEFAULT_LIMIT }: ListRequest,
  from: { id: string; endedAt: number } | undefined,
): AsyncGenerator<Entry> {
  const pageSize = Math.max(limit + 1, 25);
  if (id !== undefined) return yield findEntry(context, id);
  if (order === "ended") return yield* latestEnded(context, pageSize, from);
  if (status?.every((word) => word !== "live" && word !== "ended" && isActive(word))) {
    const ledgers = await readLedgers(context, "group", group === undefined ? await groupNames(context) : [group]);
    const holders = holderIds(ledgers.values()).map((id) => Number(rootOf(id)));
    const ids = holders.filter((each) => !from || each <= Number(from.id)).sort((a, b) => b - a);
    return yield* (await readEntries(context, ids.map(String))).map(({ value }) => value);
  }
  const range = { liveOnly: isLiveOnly(status), newestFirst: true, from: from?.id, pageSize };
  for await (const { value } of submissions(context, range)) yield value;
}
