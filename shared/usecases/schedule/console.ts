import type { FiringView } from "../../contract/api/schedule-views.ts";
import { SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { advanceFiring, awaitFiring } from "../../engine/firings/advance.ts";
import { storeFiring } from "../../engine/firings/deliver.ts";
import { viewOfFiring } from "../../engine/firings/firing.ts";
import { audit } from "../../engine/people/audit.ts";
import { actAsConsole } from "../../engine/people/users.ts";
import { findOwnSchedule } from "../../engine/schedules/schedule.ts";
import { detailOf } from "../../rules/people/deed.ts";

/** Fires a schedule once for an execution started by hand, which then drives the run. */
export async function fireFromConsole(
  context: Context,
  { schedule, execution }: { schedule: string; execution: string },
): Promise<FiringView> {
  const principal = await actAsConsole(context);
  await findOwnSchedule(context, principal, schedule);
  const stored = await storeFiring(context, { schedule, source: "manual", identity: `execution ${execution}` });
  await audit(context, principal, { action: "fire-schedule", target: schedule, detail: detailOf({ execution }) });
  const firing = await advanceFiring(context, stored, { patient: true, driver: execution });
  return viewOfFiring(await awaitFiring(context, firing, 10 * SECOND));
}
