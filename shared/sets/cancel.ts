import type { Context } from "../context.ts";
import { commitSet } from "../runs/commit.ts";
import { isEnded } from "../schema/status.ts";
import type { Stored } from "../store/table.ts";
import type { RunSet } from "./set.ts";
import { beginWalk } from "./sync.ts";

/** Bars all of a set's runs in one write. The walk that it begins then ends them one by one. */
export async function cancelSet(
  context: Context,
  set: string | Stored<RunSet>,
  change: number,
): Promise<Stored<RunSet> | undefined> {
  const cancelled = await commitSet(context, set, (draft) => {
    if (isEnded(draft.status) || Math.max(draft.cancelledBy ?? 0, draft.rerun?.number ?? 0) >= change) return;
    draft.cancels++;
    draft.cancelledBy = change;
    beginWalk(draft);
  });
  return cancelled?.stored;
}
