import { isEnded } from "../../contract/schema/status.ts";
import { finishRemoval } from "../../engine/changes/clean.ts";
import type { Context } from "../../engine/context.ts";
import { checkDriver } from "../../engine/driver/supervise.ts";
import { ABANDONED_AFTER, dropIfAbandoned, type Marker, mark, unmark } from "../../engine/markers.ts";
import { reviewAgain } from "../../engine/runs/review.ts";
import { entries, isRun, isSet, readEntry } from "../../engine/runs/store.ts";
import { readUnfinished, type Unfinished, unfinished } from "../../engine/runs/unfinished.ts";
import { expandSet } from "../../engine/sets/expand.ts";
import { plans } from "../../engine/sets/plans.ts";
import { entryKey, planKey } from "../../ports/keys.ts";
import { isOwnEnd } from "../../rules/runs/transition.ts";
import type { PoolId } from "../../rules/scheduling/ledger.ts";

/** Does all that follows from an entry's present state, whether or not somebody has done it before. */
export async function reconcileEntry(context: Context, id: string, toDispatch: Set<PoolId>): Promise<void> {
  // Marks first, so that the entry is at least as new as any write that one of them stands for.
  const listed = await readUnfinished(context, id);
  const stored = await entries.get(context, entryKey(id));
  const version = stored?.value.removing ? Number.POSITIVE_INFINITY : (stored?.value.version ?? 0);
  const isAbandoned = ({ markedAt }: Unfinished): boolean => context.clock.now() - markedAt >= ABANDONED_AFTER;
  const written = listed.filter(({ value }) => value.version <= version);
  const moot = listed.filter(({ value }) => (value.version > version ? isAbandoned(value) : stored?.value.removing));
  await unfinished.deleteMany(
    context,
    moot.map(({ key }) => key),
  );
  if (!stored || stored.value.removing) return;

  const after = (isRun(stored) && (await reviewAgain(context, id, toDispatch))) || stored.value;
  const marks = written.map(({ value }) => value.mark);
  await context.afterCommit([{ after, marks, isQuiet: !isOwnEnd(after, marks) }], toDispatch);
  if (after.kind === "run") await checkDriver(context, after);
}

/** Checks one row of the index of live submissions. */
export async function reconcileSubmission(context: Context, marker: Marker, toDispatch: Set<PoolId>): Promise<void> {
  const { id, generation } = marker;
  const stored = await entries.get(context, entryKey(id));
  if (stored?.value.removed) return finishRemoval(context, marker, stored);
  if (!stored || generation > stored.value.generation) {
    const plan = stored ? undefined : await plans.get(context, planKey(id));
    if ((await dropIfAbandoned(context, marker)) && plan) await plans.deleteIfUnchanged(context, plan);
    return;
  }
  const entry = stored.value;
  if (generation < entry.generation || entry.removing) return unmark(context, marker, generation);
  // Format 1 kept no list of unfinished effects or expansions.
  if (isEnded(entry.status) || !entry.marks) await reconcileFormat1(context, id, toDispatch);
  else if (entry.kind === "run") await checkDriver(context, entry);
}

export async function reconcileFormat1(context: Context, id: string, toDispatch: Set<PoolId>): Promise<void> {
  const stored = await readEntry(context, id);
  if (isSet(stored) && !isEnded(stored.value.status)) {
    await mark(context, { kind: "expansion", id }, stored.value.round);
    await expandSet(context, stored);
  }
  await reconcileEntry(context, id, toDispatch);
}

/** Carries on with a set's expansion or resync. */
export async function reconcileExpansion(context: Context, id: string, marker: Marker | undefined): Promise<void> {
  const set = await readEntry(context, id);
  if (!isSet(set) || (marker && marker.generation > set.value.round)) {
    if (marker) await dropIfAbandoned(context, marker);
  } else if (marker && marker.generation < set.value.round) await unmark(context, marker, marker.generation);
  else await expandSet(context, set);
}
