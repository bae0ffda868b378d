import { overlapKey } from "../../ports/keys.ts";
import type { Context } from "../context.ts";
import { overlapStates } from "../firings/firing.ts";
import { writeSchedule } from "./write.ts";

/** Says whether this call paused it. */
export function pauseSchedule(context: Context, name: string, reason: string): Promise<boolean> {
  return writeSchedule(context, name, (schedule) =>
    schedule && schedule.pause === undefined ? { ...schedule, pause: reason, firesNow: undefined } : schedule,
  );
}

/** The times that passed meanwhile are not made up for; a backfill does that. */
export async function resumeSchedule(context: Context, name: string): Promise<void> {
  await forgetFailures(context, name);
  await writeSchedule(context, name, (schedule) =>
    schedule?.pause === undefined ? schedule : { ...schedule, pause: undefined, armedAt: context.clock.now() },
  );
}

export async function forgetFailures(context: Context, name: string): Promise<void> {
  await overlapStates.update(context, overlapKey(name), (state) =>
    state?.failuresInARow ? { ...state, failuresInARow: 0 } : undefined,
  );
}
