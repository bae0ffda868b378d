import type { Context } from "../../engine/context.ts";
import type { Admitted } from "../../engine/runs/admit.ts";
import { Survey } from "../../engine/scheduling/survey.ts";
import type { Source } from "../../rules/runs/entry-base.ts";
import { isSameTicket, poolId } from "../../rules/scheduling/ledger.ts";
import { HIGHEST_PRIORITY, queueEntryOf } from "../../rules/scheduling/queue-entry.ts";
import { plannedEntry } from "../../rules/sets/plan.ts";

/** Younger than any run. */
const TRIAL_ID = "9".repeat(12);

/** Whether `schedule` would start the run now even from the very end of the queue, where it passes and stops nobody. */
export async function hasRoomFor(context: Context, { spec, defaults }: Admitted, source: Source): Promise<boolean> {
  const last = { ...spec, priority: -HIGHEST_PRIORITY };
  const run = plannedEntry({ id: TRIAL_ID, spec: last, source, defaults, steps: [], seedBase: 0 }, []);
  if (run.kind !== "run" || run.status !== "queued") return false;
  const entry = queueEntryOf(run);
  const survey = new Survey(context);
  await survey.open([poolId("group", entry.group)]);
  if (survey.isFull()) return false;
  const { decisions } = await survey.decide(entry);
  return decisions.some(({ kind, waiter }) => kind === "start" && isSameTicket(waiter, entry));
}
