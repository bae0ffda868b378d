import { markerKey, unfinishedKey, unfinishedOf } from "../../ports/keys.ts";
import { randomToken } from "../../ports/random.ts";
import type { Key } from "../../ports/store.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { markers } from "../markers.ts";

/**
 * Put before a write to a run or set, and deleted when all that follows from the write is done. The list is as short
 * as the work in hand, so the time to repair a crash does not depend on how many runs are queued.
 */
export interface Unfinished {
  id: string;
  /** Tells this write from a rival's. */
  mark: string;
  /** The version that the write makes. */
  version: number;
  markedAt: number;
}

export const unfinished = new Table<Unfinished>();

const MARKS_KEPT = 4;

/** Marks a draft, whose version is already the new one. The caller stores the result before the draft. */
export function newMark(ports: TablePorts, draft: Entry): { key: Key; value: Unfinished } {
  const { id, version } = draft;
  const mark = drawMark(ports);
  draft.marks = [...(draft.marks ?? []), mark].slice(-MARKS_KEPT);
  return { key: unfinishedKey(id, mark), value: { id, mark, version, markedAt: ports.clock.now() } };
}

/** Marks the next write to an ended entry. The entry does not list this mark, so its end is not announced again. */
export async function markQuietly(ports: TablePorts, { id, version }: Entry): Promise<string> {
  const mark = drawMark(ports);
  await unfinished.put(ports, unfinishedKey(id, mark), { id, mark, version: version + 1, markedAt: ports.clock.now() });
  return mark;
}

function drawMark(ports: TablePorts): string {
  return randomToken(ports).slice(0, 10);
}

/** A write that seemed to lose may have gone through, if its reply was lost. The entry shows when it surely did not. */
export function wasNotWritten({ mark, version }: Unfinished, current: Entry | undefined): boolean {
  return current !== undefined && !current.marks?.includes(mark) && current.version - version < MARKS_KEPT;
}

export async function readUnfinished(ports: TablePorts, id: string): Promise<Stored<Unfinished>[]> {
  const { pk, prefix } = unfinishedOf(id);
  return unfinished.all(ports, pk, { prefix });
}

/** Whether a submission, or any member of it, has effects that are not done. */
export async function hasUnfinished(ports: TablePorts, { id, generation }: Entry): Promise<boolean> {
  if (await markers.get(ports, markerKey({ kind: "run", id }, generation))) return true;
  const { pk, prefix } = unfinishedOf(id, true);
  return (await unfinished.page(ports, pk, { prefix, limit: 1 })).items.length > 0;
}
