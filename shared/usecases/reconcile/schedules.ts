import type { Work } from "../../contract/protocol.ts";
import { MINUTE } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { advanceFiring } from "../../engine/firings/advance.ts";
import { firings } from "../../engine/firings/firing.ts";
import { dropIfAbandoned, type Marker, unmark } from "../../engine/markers.ts";
import { syncSchedule } from "../../engine/schedules/write.ts";
import { emptyOutbox } from "../../engine/tasks/write.ts";
import { firingKey } from "../../ports/keys.ts";
import { continueBackfill } from "../schedule/backfill.ts";

/** A writer puts its marker and its schedule in two calls straight after each other. */
const SCHEDULE_WRITTEN_WITHIN = 2 * MINUTE;

/** Finishes what a crash left behind, or what was left for later. */
export async function reconcileScheduleWork(context: Context, work: Work | Marker): Promise<void> {
  const marker = "markedAt" in work ? work : undefined;
  if (work.kind === "schedule") {
    const schedule = await syncSchedule(context, work.id);
    if (!marker) return;
    const written =
      schedule?.change === marker.generation || context.clock.now() - marker.markedAt > SCHEDULE_WRITTEN_WITHIN;
    if (written) await unmark(context, marker, marker.generation);
    return;
  }
  if (!(await continueWork(context, work, marker?.generation)) && marker) await dropIfAbandoned(context, marker);
}

/** False if the work is not stored. */
async function continueWork(context: Context, work: Work, generation: number | undefined): Promise<boolean> {
  if (work.kind === "backfill") return continueBackfill(context, work.id);
  if (work.kind === "event") return emptyOutbox(context, work);
  const stored = await firings.get(context, firingKey(work.id));
  if (!stored || stored.value.generation !== (generation ?? stored.value.generation)) return false;
  await advanceFiring(context, stored);
  return true;
}
