import { isEnded } from "../../contract/schema/status.ts";
import { firingKey, ledgerKey, PARTS, partOf } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setLimitName } from "../../rules/scheduling/ledger.ts";
import { sweepStepIds } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { firings, hasEnded } from "../firings/firing.ts";
import { keepRemains } from "../hosting/record.ts";
import { ABANDONED_AFTER, type Marker, mark, unmark } from "../markers.ts";
import { chargeOld } from "../money/seed.ts";
import { commit } from "../runs/commit.ts";
import { outsideChildrenOf } from "../runs/edges.ts";
import { unlistEnd } from "../runs/ends.ts";
import { forgetKey, spendKey } from "../runs/idempotency.ts";
import { entries, readEntries } from "../runs/store.ts";
import { hasUnfinished } from "../runs/unfinished.ts";
import { ledgers } from "../scheduling/ledger.ts";

const ITEMS_PER_PAGE = 200;

/** Why an ended submission has to stay, if it has to. */
async function reasonToKeep(context: Context, entry: Entry): Promise<string | undefined> {
  const { id, origin, status } = entry;
  if (!isEnded(status)) return "it is being rerun";
  if (await hasUnfinished(context, entry)) return "it has only just ended";
  const firing = origin && (await firings.get(context, firingKey(origin.firing)));
  // Such a firing would make its run again.
  if (firing && !hasEnded(firing.value)) return "its firing has not finished";
  const children = await readEntries(context, await outsideChildrenOf(context, id));
  const waiting = children.find(({ value }) => !isEnded(value.status));
  return waiting && `run ${waiting.value.id} comes after it`;
}

/** Deletes an ended submission, its own item last, so that a clean that stops half-way can be taken up again. */
export async function removeSubmission(
  context: Context,
  submission: Stored<Entry>,
  expire: boolean,
): Promise<"removed" | "unfinished" | { kept: string }> {
  if (!submission.value.removing && !(await chargeOld(context, [submission]))) return "unfinished";
  let kept: string | undefined;
  const marked = await commit(context, submission, async (draft) => {
    kept = await reasonToKeep(context, draft);
    if (kept === undefined) draft.removing = true;
  });
  if (!marked || marked.after.removed) return "removed";
  const entry = marked.after;
  if (!entry.removing) return { kept: kept ?? "it is being rerun" };

  if (entry.kind === "run" && entry.hosted && entry.key) await keepRemains(context, entry, entry.key);
  if (!(await removeParts(context, entry))) return "unfinished";
  if (entry.key) await (expire && !entry.hosted ? forgetKey(context, entry.key) : spendKey(context, entry.key));
  await unlistEnd(context, entry);
  if (context.clock.now() - (entry.endedAt ?? 0) >= ABANDONED_AFTER) {
    await entries.delete(context, submission.key);
  } else {
    // Somebody who set out to store it, or a member, may still be on the way. The reconciler deletes the rest later.
    await mark(context, { kind: "run", id: entry.id }, entry.generation + 1);
    await entries.write(context, submission.key, { ...entry, removed: true }, marked.stored);
  }
  return "removed";
}

/** Deletes the item that stood for a cleaned submission, and whatever was stored under it since. */
export async function finishRemoval(context: Context, marker: Marker, removed: Stored<Entry>): Promise<void> {
  const isOwnMarker = marker.generation > removed.value.generation;
  if (isOwnMarker) {
    if (context.clock.now() - marker.markedAt < ABANDONED_AFTER || !(await removeParts(context, removed.value))) return;
    await entries.delete(context, removed.key);
  }
  await unmark(context, marker, marker.generation);
}

/** Says whether the allowance reached to the end. */
async function removeParts(context: Context, entry: Entry): Promise<boolean> {
  const isUsed = (part: string): boolean =>
    entry.kind !== "run" || part === "edges" || part === "results" || (part === "attempts" && entry.archived > 0);
  for (const part of PARTS.filter(isUsed)) {
    for (;;) {
      const { items, next } = await entries.page(context, partOf(part, entry.id), { limit: ITEMS_PER_PAGE });
      if (items.length > 0 && !context.allowance.spend(Math.ceil(items.length / 25))) return false;
      await entries.deleteMany(
        context,
        items.map(({ key }) => key),
      );
      if (!next) break;
    }
  }
  const sets = entry.kind === "run" ? [] : [entry.id, ...sweepStepIds(entry)];
  await ledgers.deleteMany(
    context,
    sets.map((id) => ledgerKey("limit", setLimitName(id))),
  );
  return true;
}
