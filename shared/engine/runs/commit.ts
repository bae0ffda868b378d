import { isEnded } from "../../contract/schema/status.ts";
import { entryKey, unfinishedKey } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import type { Stored } from "../../ports/table.ts";
import { decide } from "../../rules/runs/decide.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { keepRecord } from "../../rules/runs/record.ts";
import type { Moment, Run } from "../../rules/runs/run.ts";
import { needsMark, type Transition, wasWritten } from "../../rules/runs/transition.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { dismissDriver } from "../driver/wake.ts";
import { mark } from "../markers.ts";
import { listEnd } from "./ends.ts";
import { archiveAttempts, entries, readEntry } from "./store.ts";
import { newMark, type Unfinished, unfinished, wasNotWritten } from "./unfinished.ts";

export interface Committed<T extends Entry> extends Transition<T> {
  before: T;
  stored: Stored<T>;
}

/** Changes a private copy. It runs again, on a fresh copy, if another writer got in first. */
export type Edit<T> = (draft: T, moment: Moment) => unknown;

export function momentOf({ clock, settings }: Ports): Moment {
  return { now: clock.now(), deployment: settings.deployment };
}

/** Records a fact on a run, applies `decide`, and writes on condition that the run is still as it was read. */
export function commitRun(
  ports: Ports,
  run: string | Stored<Run>,
  edit?: Edit<Run>,
): Promise<Committed<Run> | undefined> {
  return commit(ports, run, async (draft) => {
    if (draft.kind !== "run") return;
    await archiveAttempts(ports, draft);
    await edit?.(draft, momentOf(ports));
    decide(draft, momentOf(ports));
  });
}

export function commitSet(
  ports: Ports,
  set: string | Stored<RunSet>,
  edit: Edit<RunSet>,
): Promise<Committed<RunSet> | undefined> {
  return commit(ports, set, (draft) => draft.kind !== "run" && edit(draft, momentOf(ports)));
}

export async function commit<T extends Entry>(
  ports: Ports,
  entry: string | Stored<T>,
  edit: (draft: Entry) => unknown,
): Promise<Committed<T> | undefined> {
  const known = typeof entry === "string" ? undefined : entry;
  const key = typeof entry === "string" ? entryKey(entry) : entry.key;
  let marked: Unfinished | undefined;
  const change = async (current: Entry | undefined): Promise<Entry | undefined> => {
    if (marked && wasNotWritten(marked, current)) await unfinished.delete(ports, unfinishedKey(marked.id, marked.mark));
    marked = undefined;
    if (!current || current.removing) return undefined;
    const json = JSON.stringify(current);
    const draft = JSON.parse(json) as Entry;
    await edit(draft);
    if (JSON.stringify(draft) === json) return undefined;
    if (current.kind === "run" && draft.kind === "run") keepRecord(current, draft);
    draft.version++;
    if (needsMark(current, draft)) {
      const { key: markKey, value } = newMark(ports, draft);
      await unfinished.put(ports, markKey, value);
      marked = value;
    }
    if (draft.generation > current.generation && !(await beginGeneration(ports, draft))) return undefined;
    if (draft.kind !== "run" && current.kind !== "run" && draft.round > current.round)
      await mark(ports, { kind: "expansion", id: draft.id }, draft.round);
    if (draft.driver?.name !== current.driver?.name) await dismissDriver(ports, current);
    if (draft.endedAt !== current.endedAt) await listEnd(ports, draft);
    return draft;
  };
  const { before, after } = await entries.update(ports, key, change, known);
  if (!before || !after) return undefined;
  return {
    before: before.value as T,
    after: after.value as T,
    stored: after as Stored<T>,
    marks: marked && [marked.mark],
  };
}

/** Prepares an entry's return from an end status. False means that its submission is being cleaned. */
async function beginGeneration(ports: Ports, draft: Entry): Promise<boolean> {
  draft.invalidating = true;
  if (draft.path.length === 0) {
    await mark(ports, { kind: "run", id: draft.id }, draft.generation);
    return true;
  }
  // A clean reads the submission, finds nothing unfinished, and writes on condition. Any write from now on makes it look again.
  let root = await readEntry(ports, rootOf(draft.id));
  if (root && isEnded(root.value.status) && !root.value.removing) {
    root = (await entries.write(ports, root.key, root.value, root)) ?? (await readEntry(ports, root.value.id));
  }
  return root !== undefined && !root.value.removing;
}

/** The one way forward: record a fact, decide, write, and do what follows from the write. */
export async function advance(
  context: Context,
  run: string | Stored<Run>,
  edit?: Edit<Run>,
  toDispatch?: Set<string>,
): Promise<Run | undefined> {
  const committed = await commitRun(context, run, edit);
  if (committed && wasWritten(committed)) await context.afterCommit([committed], toDispatch);
  return committed?.after;
}
