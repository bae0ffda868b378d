import { finishRemoval } from "../changes/clean.ts";
import type { Context } from "../context.ts";
import { checkDriver } from "../driver/supervise.ts";
import { wake } from "../driver/wake.ts";
import { applyLook, type Look } from "../jobs/look.ts";
import { terminateUnwanted } from "../jobs/terminate.ts";
import { commitRun, commitSet, wasWritten } from "../runs/commit.ts";
import { followUp } from "../runs/follow-up.ts";
import { review } from "../runs/review.ts";
import type { Run } from "../runs/run.ts";
import { entries, entryKey, isRun, isSet, readEntry } from "../runs/store.ts";
import { isEnded } from "../schema/status.ts";
import { readGate } from "../sets/gate.ts";
import { planKey, plans } from "../sets/plan.ts";
import type { RunSet } from "../sets/set.ts";
import { beginWalk } from "../sets/sync.ts";
import { walkSet } from "../sets/walk.ts";
import { readLedger, setLimitName } from "../slots/ledger.ts";
import { dropIfAbandoned, type Marker, unmark } from "../store/markers.ts";
import type { Stored } from "../store/table.ts";
import { auditLedger } from "./audit.ts";

/** Records a look at Batch, and repeats any terminate or wake that is still due. */
export async function refreshRun(context: Context, run: Stored<Run>, look: Look): Promise<Run | undefined> {
  const committed = await commitRun(context, run, (draft, { now }) => applyLook(draft, look, now));
  if (!committed) return undefined;
  if (wasWritten(committed)) await followUp(context, [committed]);
  const { after } = committed;
  await terminateUnwanted(context, { after });
  if (after.driver?.wait && !wasWritten(committed)) await wake(context, { after });
  return after;
}

/** Does all that follows from an entry's present state, whether or not somebody has done it before. */
export async function tendEntry(
  context: Context,
  id: string,
  marker: Marker | undefined,
  toDispatch: Set<string>,
): Promise<void> {
  const stored = await entries.get(context, entryKey(id));
  if (stored?.value.removed) return marker && finishRemoval(context, marker, stored);
  if (marker && (!stored || marker.life > stored.value.life)) {
    const plan = stored || id.includes(".") ? undefined : await plans.get(context, planKey(id));
    if ((await dropIfAbandoned(context, marker)) && plan) await plans.deleteIfUnchanged(context, plan);
    return;
  }
  if (marker && stored && (marker.life < stored.value.life || stored.value.removing))
    return unmark(context, marker, marker.life);

  if (isSet(stored)) return tendSet(context, stored, toDispatch);
  if (!isRun(stored)) return;
  const reviewed = await review(context, stored, { gate: await readGate(context, id) });
  if (!reviewed) return;
  await followUp(context, [wasWritten(reviewed) ? reviewed : { after: reviewed.after }], toDispatch);
  await checkDriver(context, reviewed.after);
}

async function tendSet(context: Context, stored: Stored<RunSet>, toDispatch: Set<string>): Promise<void> {
  const { id, maxConcurrent } = stored.value;
  const limit = maxConcurrent === undefined ? undefined : await readLedger(context, "limit", setLimitName(id));
  if (limit) await auditLedger(context, limit);

  const alarmed = await commitSet(context, stored, (set, { now }) => {
    if (isEnded(set.status) || set.cursor !== undefined || !set.alarms.some((alarm) => alarm <= now)) return;
    set.alarms = set.alarms.filter((alarm) => alarm > now);
    beginWalk(set);
  });
  if (!alarmed || !(await walkSet(context, alarmed.stored))) return;
  // If the walk has just ended the set, it has followed that up too.
  const current = await readEntry(context, id);
  if (current?.value.status === stored.value.status) await followUp(context, [{ after: current.value }], toDispatch);
}
