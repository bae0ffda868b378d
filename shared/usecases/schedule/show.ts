import pMap from "p-map";
import type { FiringPage, ScheduleDetail, ScheduleView } from "../../contract/api/schedule-views.ts";
import { isEnded, type Status } from "../../contract/schema/status.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { firings, overlapStates, viewOfFiring } from "../../engine/firings/firing.ts";
import { readEntry } from "../../engine/runs/store.ts";
import { findSchedule, schedules } from "../../engine/schedules/schedule.ts";
import { describeTrigger } from "../../engine/schedules/triggers.ts";
import { firingsOf, overlapKey, SCHEDULES } from "../../ports/keys.ts";
import { NO_OVERLAP } from "../../rules/schedules/overlap.ts";
import { comingTimes, describeRule, isSpent } from "../../rules/schedules/rule.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";
import { formatTime } from "../../rules/schedules/zones.ts";
import { setView } from "../query/views.ts";

interface Paging {
  cursor?: string;
  limit?: number;
}

const TIMES_SHOWN = 5;

export function viewOfSchedule(
  { name, author, definition, rule, pause, createdAt }: Schedule,
  now: number,
): ScheduleView {
  return {
    name,
    user: author?.user ?? null,
    definition,
    description: describeRule(rule, definition.on && describeTrigger(definition.on)),
    overlap: definition.overlap ?? "allow",
    paused: pause !== undefined,
    pauseReason: pause ?? null,
    spent: isSpent(rule, now),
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
      runStatus: view.runId === null ? null : await shownStatus(context, view.runId),
    }),
    { concurrency: 16 },
  );
  return { firings: withRuns, cursor: page.next ?? null };
}

/** A live sweep or pipeline is stored as `waiting`, whatever its runs do. */
async function shownStatus(context: Context, id: string): Promise<Status | null> {
  const entry = (await readEntry(context, id))?.value;
  if (!entry) return null;
  return entry.kind === "run" || isEnded(entry.status) ? entry.status : (await setView(context, entry)).status;
}

export async function showSchedule(context: Context, name: string): Promise<ScheduleDetail> {
  const view = viewOfSchedule(await findSchedule(context, name), context.clock.now());
  const { counts, failuresInARow } = (await overlapStates.get(context, overlapKey(name)))?.value ?? NO_OVERLAP;
  return { ...view, counts, failuresInARow, ...(await listFirings(context, name, {})) };
}
