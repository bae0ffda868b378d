import type { Context } from "../context.ts";
import { commit } from "../runs/commit.ts";
import { outsideChildrenOf } from "../runs/edges.ts";
import { unlistEnd } from "../runs/ends.ts";
import { forgetKey, spendKey } from "../runs/keys.ts";
import type { Entry } from "../runs/run.ts";
import { entries, PARTS, partOf, readEntries } from "../runs/store.ts";
import { isEnded } from "../schema/status.ts";
import { ledgerKey, ledgers, setLimitName } from "../slots/ledger.ts";
import { markerKey, markers } from "../store/markers.ts";
import type { Stored } from "../store/table.ts";

const PAGE = 200;

/** Why an ended submission has to stay, if it has to. */
export async function reasonToKeep(context: Context, { id, life, removing }: Entry): Promise<string | undefined> {
  if (removing) return undefined;
  if (await markers.get(context, markerKey({ kind: "run", id }, life))) return "it has only just ended";
  const children = await readEntries(context, await outsideChildrenOf(context, id));
  const waiting = children.find(({ value }) => !isEnded(value.status));
  return waiting && `run ${waiting.value.id} comes after it`;
}

/** Deletes an ended submission, its own item last, so that a clean that stops half-way can be taken up again. */
export async function removeSubmission(
  context: Context,
  submission: Stored<Entry>,
  expire: boolean,
): Promise<"removed" | "revived" | "unfinished"> {
  const marked = await commit(context, submission, (draft) => {
    if (isEnded(draft.status)) draft.removing = true;
  });
  if (marked && !marked.after.removing) return "revived";

  const entry = submission.value;
  const hasParts = entry.kind !== "run";
  for (const part of PARTS.filter(
    (each) => hasParts || each === "edges" || (each === "attempts" && entry.archived > 0),
  )) {
    for (;;) {
      const { items, next } = await entries.page(context, partOf(part, entry.id), { limit: PAGE });
      if (items.length > 0 && !context.budget.spend(Math.ceil(items.length / 25))) return "unfinished";
      await entries.deleteMany(
        context,
        items.map(({ key }) => key),
      );
      if (!next) break;
    }
  }
  const sets = entry.kind === "run" ? [] : [entry.id, ...entry.sweepSteps.map((step) => `${entry.id}.${step}`)];
  await ledgers.deleteMany(
    context,
    sets.map((id) => ledgerKey("limit", setLimitName(id))),
  );
  if (entry.key) await (expire ? forgetKey(context, entry.key) : spendKey(context, entry.key));
  await unlistEnd(context, entry);
  await entries.delete(context, submission.key);
  return "removed";
}
