import { isEnded } from "../../contract/schema/status.ts";
import type { Entry } from "./entry.ts";

/** One write. Without `before`, nobody knows what has been done about `after`, so all of it is done again. */
export interface Transition<T extends Entry = Entry> {
  before?: T;
  after: T;
  /** There is no `before` because the entry has only just been stored. */
  isNew?: boolean;
}

export function wasWritten({ before, after }: Transition): boolean {
  return before?.version !== after.version;
}

export function hasJustEnded({ before, after }: Transition): boolean {
  return isEnded(after.status) && (!before || !isEnded(before.status) || before.generation !== after.generation);
}
