import { unknownName } from "../../contract/errors.ts";
import type { ScheduleDefinition } from "../../contract/schema/schedule.ts";
import { type Key, type Store, Table } from "../../ports/table.ts";
import type { Rule } from "../../rules/schedules/rule.ts";

export interface Schedule {
  name: string;
  definition: ScheduleDefinition;
  rule: Rule;
  createdAt: number;
  /** When the rule last changed or the schedule was last resumed. */
  armedAt: number;
  /** Why it is paused, if it is. */
  pause?: string;
  /** The `life` of the marker that was put before this version was written. */
  change: number;
  /** Set only on the version that creates a schedule with `now`. */
  firesNow?: boolean;
}

export const DEFAULT_CATCH_UP_SECONDS = 86_400;
export const SCHEDULES = "schedules";

export const schedules = new Table<Schedule>();

export function scheduleKey(name: string): Key {
  return { pk: SCHEDULES, sk: name };
}

export async function readSchedule(store: Store, name: string): Promise<Schedule | undefined> {
  return (await schedules.get(store, scheduleKey(name)))?.value;
}

export async function findSchedule(store: Store, name: string): Promise<Schedule> {
  const schedule = await readSchedule(store, name);
  if (schedule) return schedule;
  const known = (await schedules.page(store, SCHEDULES, { limit: 200 })).items.map(({ key }) => key.sk);
  throw unknownName("schedule", name, known, "not-found");
}
