import { isSuccess } from "../../contract/schema/status.ts";
import { overlapKey } from "../../ports/keys.ts";
import type { EndedRun } from "../../rules/runs/entry.ts";
import type { Origin } from "../../rules/runs/entry-base.ts";
import { NO_OVERLAP, nextInLine, withCounted, without } from "../../rules/schedules/overlap.ts";
import type { Context } from "../context.ts";
import { passToResolver } from "../continue-later.ts";
import { pauseIfFailing } from "./close.ts";
import { raiseEvent } from "./events.ts";
import { overlapStates } from "./firing.ts";

/** Called at least once each time that a run, sweep or pipeline ends. */
export async function onRunEnded(context: Context, ended: EndedRun): Promise<void> {
  const { id, generation, status, name, project, tags, origin } = ended;
  if (origin) await leaveOverlap(context, ended, origin);
  const detail = { id, status, name, project, tags, schedule: origin?.schedule };
  await raiseEvent(context, { id: `${id}#${generation}`, type: `run.${status}`, detail }, (origin?.depth ?? 0) + 1);
}

async function leaveOverlap(context: Context, { id, generation, status }: EndedRun, origin: Origin): Promise<void> {
  const outcome = `${id}#${generation}`;
  const { after } = await overlapStates.update(context, overlapKey(origin.schedule), (read = NO_OVERLAP) => {
    if (read.counted.includes(outcome)) return undefined;
    // A cancel is somebody's choice, and says nothing about the schedule's health.
    const failuresInARow = isSuccess(status) ? 0 : read.failuresInARow + (status === "cancelled" ? 0 : 1);
    return { ...withCounted(without(read, [origin.firing]), outcome), failuresInARow };
  });
  const state = after?.value ?? NO_OVERLAP;
  await pauseIfFailing(context, origin.schedule, state, origin.firing);
  const next = nextInLine(state);
  if (next) await passToResolver(context, next);
}
