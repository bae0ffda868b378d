import { bounds } from "../../contract/bounds.ts";
import { isFailure, type Status } from "../../contract/schema/status.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { readBarrier, readEntries } from "./store.ts";
import { runsOf } from "./traverse.ts";

/** The parents that a run has not got past, and that have been cleaned. */
export async function cleanedParents(context: Context, run: Run): Promise<string[]> {
  const outside = run.after.slice(run.cleared).filter((id) => rootOf(id) !== rootOf(run.id));
  const roots = (await readEntries(context, outside.map(rootOf))).filter(({ value }) => !value.removing);
  const stillThere = new Set(roots.map(({ value }) => value.id));
  return outside.filter((id) => !stillThere.has(rootOf(id)));
}

/** The entry to rerun so that a blocked run can go on. */
export interface Blocker {
  id: string;
  status: Status;
}

/** Gives a search for what failed above a run, past all that is only blocked too. Its calls share what they find. */
export function blockerSearch(context: Context): (run: Run) => Promise<Blocker | undefined> {
  const known = new Map<string, Blocker>();
  return async (run) => {
    const passed = new Set([run.id]);
    let found: Blocker | undefined;
    for (let entry = await failedParent(context, run); entry && !passed.has(entry.id); ) {
      found = known.get(entry.id) ?? { id: entry.id, status: entry.status };
      if (known.has(entry.id) || passed.size > bounds.steps) break;
      passed.add(entry.id);
      entry = await causeOf(context, entry);
    }
    for (const id of passed) if (found) known.set(id, found);
    return found;
  };
}

async function failedParent(context: Context, { after, given }: Run): Promise<Entry | undefined> {
  if (given.always) return undefined;
  const parents = (await readEntries(context, after)).map(({ value }) => value);
  return parents.find(({ status, removing }) => isFailure(status) && !removing);
}

/** What kept an entry from starting. Nothing if it failed itself, or if what blocked it is gone. */
async function causeOf(context: Context, entry: Entry): Promise<Entry | undefined> {
  if (entry.status !== "upstream-failed" && entry.status !== "cancelled") return undefined;
  // One run of a set that ended in the same way speaks for it.
  for await (const { run } of runsOf(context, entry, { status: [entry.status] })) {
    if (run.status !== entry.status) continue;
    if (run.status === "upstream-failed") return failedParent(context, run);
    const step = run.endedBy === "fail-fast" && (await readBarrier(context, run.id)).failure?.step;
    return step ? (await readEntries(context, [`${rootOf(run.id)}.${step}`]))[0]?.value : undefined;
  }
  return undefined;
}

export function blockerText({ id, status }: Blocker): string {
  return `it is blocked by ${id}, which ended as ${status}`;
}
