import { isEnded } from "../../contract/schema/status.ts";
import { finishRemoval } from "../../engine/changes/clean.ts";
import type { Context } from "../../engine/context.ts";
import { checkDriver } from "../../engine/driver/supervise.ts";
import { dropIfAbandoned, type Marker, unmark } from "../../engine/markers.ts";
import { commitSet } from "../../engine/runs/commit.ts";
import { review } from "../../engine/runs/review.ts";
import { entries, isRun, isSet, readBarrier, readEntry } from "../../engine/runs/store.ts";
import { expandSet } from "../../engine/sets/expand.ts";
import { plans } from "../../engine/sets/plans.ts";
import { readLedger } from "../../engine/slots/ledger.ts";
import { entryKey, planKey } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { beginResync, type RunSet } from "../../rules/sets/set.ts";
import { setLimitName } from "../../rules/slots/ledger.ts";
import { auditLedger } from "./audit.ts";

/** Does all that follows from an entry's present state, whether or not somebody has done it before. */
export async function reconcileEntry(
  context: Context,
  id: string,
  marker: Marker | undefined,
  toDispatch: Set<string>,
): Promise<void> {
  const stored = await entries.get(context, entryKey(id));
  if (stored?.value.removed) return marker && finishRemoval(context, marker, stored);
  if (marker && (!stored || marker.generation > stored.value.generation)) {
    const plan = stored || id.includes(".") ? undefined : await plans.get(context, planKey(id));
    if ((await dropIfAbandoned(context, marker)) && plan) await plans.deleteIfUnchanged(context, plan);
    return;
  }
  if (marker && stored && (marker.generation < stored.value.generation || stored.value.removing))
    return unmark(context, marker, marker.generation);

  if (isSet(stored)) return reconcileSet(context, stored, toDispatch);
  if (!isRun(stored)) return;
  const reviewed = await review(context, stored, { barrier: await readBarrier(context, id) });
  if (!reviewed) return;
  await context.afterCommit([wasWritten(reviewed) ? reviewed : { after: reviewed.after }], toDispatch);
  await checkDriver(context, reviewed.after);
}

async function reconcileSet(context: Context, stored: Stored<RunSet>, toDispatch: Set<string>): Promise<void> {
  const { id, maxConcurrent } = stored.value;
  const limit = maxConcurrent === undefined ? undefined : await readLedger(context, "limit", setLimitName(id));
  if (limit) await auditLedger(context, limit);

  const alarmed = await commitSet(context, stored, (set, { now }) => {
    if (isEnded(set.status) || set.cursor !== undefined || !set.alarms.some((alarm) => alarm <= now)) return;
    set.alarms = set.alarms.filter((alarm) => alarm > now);
    beginResync(set);
  });
  if (!alarmed || !(await expandSet(context, alarmed.stored))) return;
  // If the resync has just ended the set, it has done what follows too.
  const current = await readEntry(context, id);
  if (current?.value.status === stored.value.status) await context.afterCommit([{ after: current.value }], toDispatch);
}
