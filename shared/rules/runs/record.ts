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
 * Keeps a write from changing what an ended attempt ran. An open one is left to follow its run, since the only edit
 * that it takes, of its timeout, does apply to it.
 */
export function keepRecord(before: Run, after: Run): void {
  const latest = before.attempts.at(-1);
  if (!latest?.record || latest.endedAt === undefined) return;
  if (!patchBetween(editableOf(before), editableOf(after))) return;
  const record = after.attempts.find(({ number }) => number === latest.number)?.record;
  if (record) record.differs = patchBetween(editableOf(after), patched(editableOf(before), latest.record.differs));
}

/** The run as each attempt knew it, by number. `attempts` end with its latest. One that has no record is left out. */
export function runsAsAttempted(run: Run, attempts: Attempt[]): Map<number, Run> {
  const found = new Map<number, Run>();
  let then = run;
  for (const { number, record } of attempts.toReversed()) {
    if (!record) break;
    then = patched(then, record.differs);
    found.set(number, then);
  }
  return found;
}
