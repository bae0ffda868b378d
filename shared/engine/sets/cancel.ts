import { isEnded } from "../../contract/schema/status.ts";
import type { Stored } from "../../ports/table.ts";
import { beginResync, type RunSet } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { commitSet } from "../runs/commit.ts";

/** Bars all of a set's runs in one write. The resync that it begins then ends them one by one. */
export async function cancelSet(
  context: Context,
  set: string | Stored<RunSet>,
  change: number,
  canceller?: string,
): Promise<Stored<RunSet> | undefined> {
  const cancelled = await commitSet(context, set, (draft) => {
    if (isEnded(draft.status) || (draft.cancelledBy ?? 0) >= change) return;
    draft.cancels++;
    draft.cancelledBy = change;
    draft.canceller = canceller;
    beginResync(draft);
  });
  return cancelled?.stored;
}
