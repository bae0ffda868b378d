import { dismissDriver } from "../driver/wake.ts";
import { isEnded } from "../schema/status.ts";
import type { Services } from "../services.ts";
import type { RunSet } from "../sets/set.ts";
import { mark } from "../store/markers.ts";
import type { Stored } from "../store/table.ts";
import { decide } from "./decide.ts";
import { listEnd } from "./ends.ts";
import type { Entry } from "./entry.ts";
import { rootOf } from "./id.ts";
import type { Moment, Run } from "./run.ts";
import { archiveAttempts, entries, entryKey, readEntry } from "./store.ts";

/** One write. Without `before`, nobody knows what has been done about `after`, so all of it is done again. */
export interface Transition<T extends Entry = Entry> {
  before?: T;
  after: T;
  /** There is no `before` because the entry has only just been stored. */
  isNew?: boolean;
}

export interface Committed<T extends Entry> extends Transition<T> {
  before: T;
  stored: Stored<T>;
}

/** Changes a private copy. It runs again, on a fresh copy, if another writer got in first. */
export type Edit<T> = (draft: T, moment: Moment) => unknown;

export function momentOf({ clock, settings }: Services): Moment {
  return { now: clock.now(), deployment: settings.deployment };
}

/** Records a fact on a run, applies `decide`, and writes on condition that the run is still as it was read. */
export function commitRun(
  services: Services,
  run: string | Stored<Run>,
  edit?: Edit<Run>,
): Promise<Committed<Run> | undefined> {
  return commit(services, run, async (draft) => {
    if (draft.kind !== "run") return;
    await edit?.(draft, momentOf(services));
    decide(draft, momentOf(services));
    await archiveAttempts(services, draft);
  });
}

export function commitSet(
  services: Services,
  set: string | Stored<RunSet>,
  edit: Edit<RunSet>,
): Promise<Committed<RunSet> | undefined> {
  return commit(services, set, (draft) => draft.kind !== "run" && edit(draft, momentOf(services)));
}

export async function commit<T extends Entry>(
  services: Services,
  entry: string | Stored<T>,
  edit: (draft: Entry) => unknown,
): Promise<Committed<T> | undefined> {
  const known = typeof entry === "string" ? undefined : entry;
  const key = typeof entry === "string" ? entryKey(entry) : entry.key;
  const change = async (current: Entry | undefined): Promise<Entry | undefined> => {
    if (!current || current.removing) return undefined;
    const json = JSON.stringify(current);
    const draft = JSON.parse(json) as Entry;
    await edit(draft);
    if (JSON.stringify(draft) === json) return undefined;
    if (draft.life > current.life && !(await beginLife(services, draft))) return undefined;
    if (draft.driver?.name !== current.driver?.name) await dismissDriver(services, current);
    if (draft.endedAt !== current.endedAt) await listEnd(services, draft);
    draft.version++;
    return draft;
  };
  const { before, after } = await entries.update(services, key, change, known);
  return before && after && { before: before.value as T, after: after.value as T, stored: after as Stored<T> };
}

/** Prepares an entry's return from an end status. False means that its submission is being cleaned. */
async function beginLife(services: Services, draft: Entry): Promise<boolean> {
  draft.spreading = true;
  await mark(services, { kind: "run", id: draft.id }, draft.life);
  if (draft.path.length === 0) return true;
  // A clean reads the submission, finds no marker, and writes on condition. Any write from now on makes it look again.
  let root = await readEntry(services, rootOf(draft.id));
  if (root && isEnded(root.value.status) && !root.value.removing) {
    root = (await entries.write(services, root.key, root.value, root)) ?? (await readEntry(services, root.value.id));
  }
  return root !== undefined && !root.value.removing;
}

export function wasWritten({ before, after }: Transition): boolean {
  return before?.version !== after.version;
}
