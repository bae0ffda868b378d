import type { FiringView } from "../api/schedule-views.ts";
import type { Context } from "../context.ts";
import { SECOND } from "../units.ts";
import { advanceFiring, awaitFiring } from "./advance.ts";
import { storeFiring } from "./deliver.ts";
import { viewOfFiring } from "./firing.ts";
import { findSchedule } from "./schedule.ts";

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
