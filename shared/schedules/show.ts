import pMap from "p-map";
import type { FiringPage, ScheduleDetail, ScheduleView } from "../api/schedule-views.ts";
import type { Context } from "../context.ts";
import { statusOf } from "../runs/store.ts";
import { formatInstant } from "../units.ts";
import { firings, firingsOf, viewOfFiring } from "./firing.ts";
import { gateKey, gates, OPEN_GATE } from "./gate.ts";
import { comingTimes, describeRule } from "./rule.ts";
import { findSchedule, SCHEDULES, type Schedule, schedules } from "./schedule.ts";
import { describeTrigger } from "./triggers.ts";
import { formatTime } from "./zones.ts";

interface Paging {
  cursor?: string;
  limit?: number;
}

const TIMES_SHOWN = 5;

export function viewOfSchedule({ name, definition, rule, pause, createdAt }: Schedule, now: number): ScheduleView {
  return {
    name,
    definition,
    description: describeRule(rule, definition.on && describeTrigger(definition.on)),
    overlap: definition.overlap ?? "allow",
    paused: pause !== undefined,
    pauseReason: pause ?? null,
    nextTimes: pause === undefined ? comingTimes(rule, now, TIMES_SHOWN).map(formatTime) : [],
    createdAt: formatInstant(createdAt),
  };
}

export async function listSchedules(
  context: Context,
  { cursor, limit = 100 }: Paging,
): Promise<{ schedules: ScheduleView[]; cursor: string | null }> {
  const page = await schedules.page(context, SCHEDULES, { after: cursor, limit });
  const now = context.clock.now();
  return { schedules: page.items.map(({ value }) => viewOfSchedule(value, now)), cursor: page.next ?? null };
}

export async function listFirings(
  context: Context,
  name: string,
  { cursor, limit = 100 }: Paging,
): Promise<FiringPage> {
  const page = await firings.page(context, firingsOf(name), { after: cursor, limit, reverse: true });
  if (page.items.length === 0 && !cursor) await findSchedule(context, name);
  const views = page.items.map(({ value }) => viewOfFiring(value));
  const withRuns = await pMap(
    views,
    async (view) => ({
      ...view,
      runStatus: (view.runId === null ? undefined : await statusOf(context, view.runId)) ?? null,
    }),
    { concurrency: 16 },
  );
  return { firings: withRuns, cursor: page.next ?? null };
}

export async function showSchedule(context: Context, name: string): Promise<ScheduleDetail> {
  const view = viewOfSchedule(await findSchedule(context, name), context.clock.now());
  const { counts, failuresInARow } = (await gates.get(context, gateKey(name)))?.value ?? OPEN_GATE;
  return { ...view, counts, failuresInARow, ...(await listFirings(context, name, {})) };
}
