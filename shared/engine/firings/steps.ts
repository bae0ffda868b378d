import { Refusal } from "../../contract/errors.ts";
import { scheduleBounds } from "../../contract/schema/schedule.ts";
import { formatDuration, SECOND } from "../../contract/units.ts";
import type { Stored } from "../../ports/table.ts";
import { may, standingOf } from "../../rules/people/access.ts";
import { isWithin } from "../../rules/schedules/rule.ts";
import { DEFAULT_CATCH_UP_SECONDS, type Schedule } from "../../rules/schedules/schedule.ts";
import { formatTime } from "../../rules/schedules/zones.ts";
import type { Context } from "../context.ts";
import { actAs } from "../people/users.ts";
import { statusOf } from "../runs/store.ts";
import { submitRun } from "../runs/submit.ts";
import { readSchedule } from "../schedules/schedule.ts";
import type { Firing, Progress } from "./firing.ts";
import { takeTurn } from "./overlap.ts";
import { chooseTask, resolve } from "./resolve.ts";
import { deadlineOfCall, functionOf } from "./user-resolver.ts";

/** What to store next, if anything. `next` is another firing that can move now. */
export interface Step {
  progress?: Progress;
  next?: string;
}

/** Works out a firing's next stage. Any number of workers may do so at once; the first to store it decides. */
export async function nextStep(context: Context, stored: Stored<Firing>, driver?: string): Promise<Step> {
  const firing = stored.value;
  const { progress } = firing;
  if (progress.stage === "resolving") return { progress: overdue(progress, context.clock.now()) };
  if (progress.stage === "resolved") return { progress: await start(context, firing, progress, driver) };

  const schedule = await readSchedule(context, firing.schedule);
  if (!schedule) return { progress: { stage: "skipped", reason: "the schedule was removed" } };
  const { definition } = schedule;
  try {
    if (progress.stage === "answered") return { progress: await resolve(context, schedule, firing, progress.answer) };
    const obstacle = obstacleTo(firing, schedule, context.clock.now());
    if (obstacle) return { progress: obstacle };
    // Before it can replace a run, or call a resolver.
    await checkAuthor(context, schedule);
    if (progress.stage !== "admitted") {
      return await takeTurn(context, stored, firing.backfill?.overlap ?? definition.overlap ?? "allow");
    }
    if (definition.resolver === undefined) {
      return { progress: await resolve(context, schedule, firing, await chooseTask(context, definition)) };
    }
    functionOf(context.settings, definition.resolver);
    return { progress: { stage: "resolving", resolver: definition.resolver, deadline: deadlineOfCall(context) } };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const whose = progress.stage === "answered" ? `the resolver ${definition.resolver} answered, but: ` : "";
    return { progress: { stage: "failed", reason: whose + error.message } };
  }
}

async function checkAuthor(context: Context, { name, author }: Schedule): Promise<void> {
  const principal = await actAs(context, author);
  if (may(principal, "member")) return;
  throw new Refusal(
    `schedule ${name} acts as its owner, and ${standingOf(principal)}. An admin takes it over by saving it again.`,
  );
}

/** Why a firing must not go ahead, apart from overlap. */
function obstacleTo(firing: Firing, schedule: Schedule, now: number): Progress | undefined {
  const skipped = (reason: string): Progress => ({ stage: "skipped", reason, revivable: true });
  if (firing.backfill) return undefined;
  if (schedule.pause !== undefined) return skipped("the schedule is paused");
  if (firing.progress.stage !== "new") return undefined;
  if (!isWithin(schedule.rule, Math.floor(firing.scheduledTime / SECOND) * SECOND)) {
    return skipped("it is outside the schedule's start and end");
  }
  const window = schedule.definition.catchUp ?? DEFAULT_CATCH_UP_SECONDS;
  const late = (now - firing.scheduledTime) / SECOND;
  if (late > window) {
    return skipped(`it came ${formatDuration(late)} late, past the catch-up window of ${formatDuration(window)}`);
  }
  if (firing.depth <= scheduleBounds.depth) return undefined;
  return {
    stage: "failed",
    reason: `a chain of triggers stops at a depth of ${scheduleBounds.depth}; it may feed itself`,
  };
}

function overdue({ resolver, deadline }: Progress & { stage: "resolving" }, now: number): Progress | undefined {
  if (now < deadline) return undefined;
  const reason = `the answer of the resolver ${resolver} was lost; it may have run, so it is not called again`;
  return { stage: "failed", reason };
}

async function start(
  context: Context,
  { id, schedule, scheduledTime, depth }: Firing,
  { taskId, runId, spec, author }: Progress & { stage: "resolved" },
  driver: string | undefined,
): Promise<Progress> {
  const origin = { schedule, firing: id, scheduledTime: formatTime(scheduledTime), depth };
  try {
    await submitRun(context, await actAs(context, author), spec, {
      id: runId,
      origin,
      driver,
      submittedBy: `schedule ${schedule}`,
    });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Another worker may have made the run while the spec was still acceptable.
    if (!(await statusOf(context, runId))) return { stage: "failed", reason: error.message, taskId };
  }
  return { stage: "started", taskId, runId };
}
