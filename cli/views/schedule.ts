import type { FiringView, ScheduleDetail, ScheduleView } from "../../shared/contract/api/schedule-views.ts";
import { overridesOf } from "../../shared/contract/schema/schedule.ts";
import { formatDuration } from "../../shared/contract/units.ts";
import { describeSource } from "../../shared/rules/schedules/source.ts";
import type { Colour } from "../output.ts";
import { details, table } from "../table.ts";

const COLOURS: Record<FiringView["status"], Colour> = {
  pending: "cyan",
  buffered: "yellow",
  started: "green",
  skipped: "dim",
  failed: "red",
};

export function scheduleTable(schedules: ScheduleView[], hasOwners = false): string {
  return table(schedules, [
    { title: "name", cell: ({ name }) => name },
    { title: "user", cell: ({ user }) => (hasOwners ? user : undefined), shrinkTo: 8 },
    { title: "when", cell: ({ description }) => description, shrinkTo: 16 },
    { title: "task", cell: ({ definition }) => describeSource(definition), shrinkTo: 12 },
    { title: "overlap", cell: ({ definition }) => definition.overlap },
    {
      title: "next",
      cell: ({ paused, spent, nextTimes }) => (spent ? "spent" : paused ? "paused" : nextTimes[0]),
      colour: ({ paused, spent }) => (spent ? "dim" : paused ? "yellow" : undefined),
    },
  ]);
}

export function scheduleDetails(schedule: ScheduleDetail): string {
  const { definition, counts, failuresInARow } = schedule;
  const overrides = JSON.stringify(overridesOf(definition));
  const head = details([
    ["name", schedule.name],
    ["user", schedule.user],
    ["paused", schedule.pauseReason, "yellow"],
    ["when", schedule.description],
    ["cron", definition.cron],
    ["task", describeSource(definition)],
    ["overrides", overrides === "{}" ? null : overrides],
    ["overlap", schedule.overlap],
    ["catch-up", definition.catchUp && formatDuration(definition.catchUp)],
    ["next", schedule.spent ? "none: it is spent" : null],
    ...schedule.nextTimes.map((time, index): [string, string] => [index === 0 ? "next" : "", time]),
    ["firings", `${counts.started} started, ${counts.skipped} skipped, ${counts.failed} failed`],
    ["failures", failuresInARow > 0 ? `${failuresInARow} in a row` : null, "red"],
  ]);
  const firings = table(schedule.firings, [
    { title: "scheduled", cell: ({ scheduledTime }) => scheduledTime },
    { title: "by", cell: ({ source }) => source },
    { title: "status", cell: ({ status }) => status, colour: ({ status }) => COLOURS[status] },
    { title: "task", cell: ({ taskId }) => taskId },
    { title: "run", cell: ({ runId, runStatus }) => runId && `${runId} ${runStatus ?? "cleaned"}` },
    { title: "reason", cell: ({ reason }) => reason },
  ]);
  return `${head}\n\n${firings}`.trimEnd();
}

export function firingSentence({ status, taskId, runId, reason }: FiringView): string {
  if (status === "started") return `Started run ${runId} of task ${taskId}.`;
  if (status === "skipped") return `Skipped: ${reason}`;
  if (status === "failed") return `Failed: ${reason}`;
  return "Buffered: it starts when the run before it has ended.";
}
