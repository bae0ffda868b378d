import type { RunSet } from "../../rules/sets/set.ts";
import { type Counts, hasEnough } from "../../rules/sets/status.ts";
import type { Context } from "../context.ts";
import { runsOf } from "../runs/traverse.ts";

/**
 * Whether a step that has enough good runs lost others to its pipeline's cancel or failure. It must not pass for a
 * finished search, or the resumed pipeline would go on without them.
 */
export async function wasCutShort(context: Context, set: RunSet, counts: Counts): Promise<true | undefined> {
  if (set.path.length === 0 || !counts.cancelled || !hasEnough(set, counts)) return undefined;
  for await (const { run } of runsOf(context, set, { status: ["cancelled"] })) {
    // One that has been revived since the tally was read says nothing, so it counts as lost too.
    if (run.endedBy || run.status !== "cancelled") return true;
  }
  return undefined;
}
