import type { Context } from "../../shared/engine/context.ts";
import { setTimers } from "../../shared/ports/timers.ts";
import { schedulesWithoutTimer } from "../../shared/usecases/health/timers.ts";

/** Sets each timer again that is lost together with its spare copy. */
export async function rearm(context: Context): Promise<void> {
  for (const schedule of await schedulesWithoutTimer(context)) {
    await setTimers(context, schedule.name, schedule);
    context.log.warn(`schedule ${schedule.name} had lost its timer, which is set again from now on`);
  }
}
