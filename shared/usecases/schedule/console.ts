import type { FiringView } from "../../contract/api/schedule-views.ts";
import { SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { advanceFiring, awaitFiring } from "../../engine/firings/advance.ts";
import { storeFiring } from "../../engine/firings/deliver.ts";
import { viewOfFiring } from "../../engine/firings/firing.ts";
import { findSchedule } from "../../engine/schedules/schedule.ts";

/** Fires a schedule once for an execution started by hand, which then drives the run. */
export async function fireFromConsole(
  context: Context,
  { schedule, execution }: { schedule: string; execution: string },
): Promise<FiringView> {
  await findSchedule(context, schedule);
  const stored = await storeFiring(context, { schedule, source: "manual", identity: `execution ${execution}` });
  const firing = await advanceFiring(context, stored, { patient: true, driver: execution });
  return viewOfFiring(await awaitFiring(context, firing, 10 * SECOND));
}
