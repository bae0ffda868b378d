import { counted } from "../../contract/units.ts";
import { overlapKey } from "../../ports/keys.ts";
import { notify } from "../../ports/notify.ts";
import type { Stored } from "../../ports/table.ts";
import { NO_OVERLAP, nextInLine, type OverlapState, withCounted, without } from "../../rules/schedules/overlap.ts";
import type { Context } from "../context.ts";
import { pauseSchedule } from "../schedules/pause.ts";
import { readSchedule } from "../schedules/schedule.ts";
import { type Firing, firings, overlapStates } from "./firing.ts";
import { cancelReplaced } from "./overlap.ts";

/** Does what follows from a firing's end, and returns the firing that can move next. */
export async function closeFiring(context: Context, stored: Stored<Firing>): Promise<string | undefined> {
  const { id, schedule, generation, progress } = stored.value;
  const stage = progress.stage as keyof OverlapState["counts"];
  const outcome = `${id}#${generation}`;
  const { before, after } = await overlapStates.update(context, overlapKey(schedule), (read = NO_OVERLAP) => {
    if (read.counted.includes(outcome)) return undefined;
    return {
      ...withCounted(stage === "started" ? read : without(read, [id]), outcome),
      counts: { ...read.counts, [stage]: read.counts[stage] + 1 },
      failuresInARow: read.failuresInARow + (stage === "failed" ? 1 : 0),
    };
  });
  const state = after?.value ?? NO_OVERLAP;
  if (progress.stage === "started") await cancelReplaced(context, state);
  if (progress.stage === "failed") {
    if (before !== after) await report(context, stored.value, progress.reason);
    await pauseIfFailing(context, schedule, state, id);
  }
  await firings.write(context, stored.key, { ...stored.value, closed: true }, stored);
  // What stopped this firing, such as a pause, may stop the next as well.
  return progress.stage === "started" ? nextInLine(state) : state.waiting[0]?.id;
}

function report(context: Context, { id, schedule }: Firing, reason: string): Promise<void> {
  context.count("FiringsFailed", 1);
  const subject = `Schedule ${schedule} could not start a run`;
  const text = `Firing ${id} failed: ${reason}`;
  return notify(context, { subject, text, kind: "firing", id, name: schedule, status: "failed", reason });
}

export async function pauseIfFailing(
  context: Context,
  name: string,
  state: OverlapState,
  firing: string,
): Promise<void> {
  if (state.failuresInARow === 0) return;
  const most = (await readSchedule(context, name))?.definition.pauseAfterFailures;
  if (most === undefined || state.failuresInARow < most) return;
  const reason = `${counted(state.failuresInARow, "failure")} in a row`;
  if (!(await pauseSchedule(context, name, reason))) return;
  const subject = `Schedule ${name} is paused`;
  const text = `Schedule ${name} was paused after ${reason}. \`slotwise schedule resume ${name}\` starts it again.`;
  context.log.warn(`schedule ${name} is paused after ${reason}`, { schedule: name });
  await notify(context, { subject, text, kind: "firing", id: firing, name, status: "paused", reason });
}
