import { Refusal } from "../../contract/errors.ts";
import { LIVE_STATUSES } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Context } from "../context.ts";
import { findEntry } from "../runs/find.ts";
import { readEntry } from "../runs/store.ts";
import {
  entryOf,
  type Found,
  isLiveOnly,
  isStored,
  matchesUser,
  mayBeInGroup,
  runsOf,
  type StoredOrPlanned,
  submissions,
} from "../runs/traverse.ts";
import type { Change, Cursor } from "./change.ts";

/** One piece of a change's work: a run, or a whole entry. `cursor` leads back to it. */
export type Target = { cursor: Cursor } & (Found | { whole: Stored<Entry> } | { nothing: true });

/** What is left of a change's selection, from its cursor on. */
export async function* targetsOf(context: Context, change: Change): AsyncGenerator<Target> {
  const { cursor, selection, action } = change;
  for await (const { at, entry } of selected(context, change)) {
    const value = entryOf(entry);
    const resumed = at === cursor?.at ? cursor : undefined;
    if (
      value.createdAt > change.createdAt ||
      !mayBeInGroup(value, selection.group) ||
      !matchesUser(value, selection.user)
    ) {
      yield { cursor: { at }, nothing: true };
    } else if (isStored(entry) && !resumed?.path && (action.kind === "clean" || isCancelledWhole(change, value))) {
      yield { cursor: { at, barred: resumed?.barred }, whole: entry };
    } else {
      for await (const found of runsOf(context, entry, { from: resumed?.path }))
        yield { cursor: { at, path: found.run.path }, ...found };
    }
  }
}

function isCancelledWhole({ action, selection: { group, status, project } }: Change, entry: Entry): boolean {
  // A step, or a run that was edited, may have a project of its own.
  if (action.kind !== "cancel" || entry.kind === "run" || project !== undefined) return false;
  const coversLive = !status || status.includes("live") || LIVE_STATUSES.every((each) => status.includes(each));
  return coversLive && (group === undefined || entry.groups.length === 1);
}

async function* selected(context: Context, change: Change): AsyncGenerator<{ at: number; entry: StoredOrPlanned }> {
  const { cursor, selection, action } = change;
  if (selection.ids) {
    for (const [at, id] of selection.ids.entries()) {
      const entry = at < (cursor?.at ?? 0) ? undefined : await readIfThere(context, id);
      if (entry) yield { at, entry };
    }
    return;
  }
  // Cancelling the newest first keeps a freed slot from going to a run that is about to be cancelled too.
  const newestFirst = action.kind === "cancel";
  const liveOnly = isLiveOnly(selection.status) || ["cancel", "hold", "release", "requeue"].includes(action.kind);
  const newest = action.kind === "clean" ? action.endedBefore : change.createdAt;
  for await (const entry of submissions(context, { liveOnly, newestFirst, from: cursor && String(cursor.at) })) {
    if (!newestFirst && entry.value.createdAt > newest) return;
    yield { at: Number(entry.value.id), entry };
  }
}

async function readIfThere(context: Context, id: string): Promise<StoredOrPlanned | undefined> {
  const stored = await readEntry(context, id);
  return (
    stored ??
    findEntry(context, id).catch((error: unknown) => (error instanceof Refusal ? undefined : Promise.reject(error)))
  );
}
