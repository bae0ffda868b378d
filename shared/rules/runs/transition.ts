import { isEnded } from "../../contract/schema/status.ts";
import { type QueueEntry, queueEntryOf } from "../scheduling/queue-entry.ts";
import { dueOf } from "./decide.ts";
import type { Entry } from "./entry.ts";
import { openAttempt } from "./run.ts";

/** One write. Without `before`, nobody knows what has been done about `after`, so all of it is done again. */
export interface Transition<T extends Entry = Entry> {
  before?: T;
  after: T;
  /** There is no `before` because the entry has only just been stored. */
  isNew?: boolean;
  /** The marks to take off the list of unfinished effects when all is done. */
  marks?: string[];
  /** Its end is somebody else's to announce. */
  isQuiet?: boolean;
}

export function wasWritten({ before, after }: Transition): boolean {
  return before?.version !== after.version;
}

export function hasJustEnded({ before, after }: Transition): boolean {
  return isEnded(after.status) && (!before || !isEnded(before.status) || before.generation !== after.generation);
}

/** Whether a crash just after this write would leave effects that no audit of the slots' holders would find. */
export function needsMark(before: Entry, after: Entry): boolean {
  if (after.generation !== before.generation || hasJustEnded({ before, after })) return true;
  if (before.kind !== "run" || after.kind !== "run" || openAttempt(after) || isEnded(after.status)) return false;
  return before.status !== after.status || before.ticket !== after.ticket || dueOf(before) !== dueOf(after);
}

/** The entry that the queue should hold for this run or sweep, if any. */
export function queuedAs(entry: Entry | undefined): QueueEntry | undefined {
  if (entry?.kind === "run") return entry.status === "queued" ? queueEntryOf(entry) : undefined;
  return entry && entry.created < entry.total && entry.cancels === 0 ? entry.placeholder : undefined;
}

/** Whether the write that ended the entry has one of these marks. Format 1 had none, so there any may be it. */
export function isOwnEnd(entry: Entry, marks: string[]): boolean {
  const last = entry.marks?.at(-1);
  return last === undefined || marks.includes(last);
}

export function entriesOf(transitions: Transition[]): Entry[] {
  return transitions.map(({ after }) => after);
}
