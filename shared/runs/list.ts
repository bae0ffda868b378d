import type { EntryView, RunPage, SetView } from "../api/views.ts";
import type { Context } from "../context.ts";
import { Refusal } from "../errors.ts";
import { requireGroup } from "../groups/groups.ts";
import { STATUSES } from "../schema/status.ts";
import { findEntry } from "./find.ts";
import { rootOf } from "./id.ts";
import type { Entry } from "./run.ts";
import {
  isLiveOnly,
  matchesStatus,
  mayBeInGroup,
  mayMatchStatus,
  runsOf,
  type StatusFilter,
  submissions,
} from "./traverse.ts";
import { entryView, runView } from "./views.ts";

export interface ListRequest {
  id?: string;
  group?: string;
  status?: StatusFilter;
  fold?: boolean;
  cursor?: string;
  limit?: number;
}

const DEFAULT_LIMIT = 100;
/** A page ends early rather than read all of history for a rare match, or outgrow a Lambda's reply. */
const MOST_READ = 2_000;
const MOST_BYTES = 2 * 1024 * 1024;

export async function listRuns(context: Context, request: ListRequest): Promise<RunPage> {
  if (request.group !== undefined) await requireGroup(context, request.group);
  const runs: EntryView[] = [];
  let read = 0;
  let bytes = 0;
  for await (const entry of candidates(context, request)) {
    if (runs.length >= (request.limit ?? DEFAULT_LIMIT) || read++ >= MOST_READ || bytes >= MOST_BYTES) {
      return { runs, cursor: [rootOf(entry.id), ...entry.path].join("-") };
    }
    if (!mayBeInGroup(entry, request.group)) continue;
    if (entry.kind === "run" && !matchesStatus(entry.status, request.status)) continue;
    const view = await (entry.kind === "run" ? runView(context, entry) : entryView(context, entry));
    if (view.kind !== "run" && !setMatches(view, request.status)) continue;
    runs.push(view);
    bytes += JSON.stringify(view).length;
  }
  return { runs, cursor: null };
}

/** `live` and `ended` speak of the set as a whole, and a single status of any of its members. */
function setMatches({ status, counts }: SetView, filter: StatusFilter): boolean {
  const named = filter?.filter((word) => word !== "live" && word !== "ended");
  return matchesStatus(status, filter) || STATUSES.some((each) => counts[each] && mayMatchStatus(each, named));
}

async function* candidates(
  context: Context,
  { id, group, status, fold, cursor, limit }: ListRequest,
): AsyncGenerator<Entry> {
  if (cursor !== undefined && !/^[1-9]\d{0,11}(-\d{1,5}){0,2}$/.test(cursor))
    throw new Refusal("cursor: this is not a cursor of this list");
  const [from, ...path] = cursor?.split("-") ?? [];
  const pageSize = (limit ?? DEFAULT_LIMIT) + 1;
  const roots =
    id === undefined
      ? submissions(context, {
          liveOnly: isLiveOnly(status),
          newestFirst: true,
          from,
          pageSize: Math.max(pageSize, 25),
        })
      : [{ value: await findEntry(context, id) }];
  for await (const { value: root } of roots) {
    if (fold || root.kind === "run" || !mayBeInGroup(root, group)) {
      yield root;
      continue;
    }
    const range = { status, from: rootOf(root.id) === from ? path.map(Number) : undefined };
    for await (const { run } of runsOf(context, root, range)) yield run;
  }
}
