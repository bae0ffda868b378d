import { patchBetween, patched } from "../patch.ts";
import type { Attempt, Run } from "./run.ts";

// An attempt stores no copy of its spec, only how that differs from the next attempt's, or for the latest from the
// run's. So a run that is never edited stores nothing, and an edit writes only to the latest attempt.

/** All that an edit can change of what a job is started with. */
type Editable = Pick<Run, "given" | "defaults" | "git">;

function editableOf({ given, defaults, git }: Editable): Editable {
  return { given, defaults, git };
}

/**
 * Keeps a write from changing what any attempt ran. The exception is an open one's timeout, which is the only edit that
 * it takes: it follows its run, and notes how it began, since the attempt before it is told by that.
 */
export function keepRecord(before: Run, after: Run): void {
  const latest = before.attempts.at(-1);
  if (!latest?.record || !patchBetween(editableOf(before), editableOf(after))) return;
  const part = latest.endedAt === undefined ? "began" : "differs";
  const record = after.attempts.find(({ number }) => number === latest.number)?.record;
  if (record) record[part] = patchBetween(editableOf(after), patched(editableOf(before), latest.record[part]));
}

/** The run as each attempt knew it, by number. `attempts` end with its latest. One that has no record is left out. */
export function runsAsAttempted(run: Run, attempts: Attempt[]): Map<number, Run> {
  const found = new Map<number, Run>();
  let then = run;
  for (const { number, record } of attempts.toReversed()) {
    if (!record) break;
    then = patched(then, record.differs);
    found.set(number, then);
    then = patched(then, record.began);
  }
  return found;
}
