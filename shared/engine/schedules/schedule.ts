import { unknownName } from "../../contract/errors.ts";
import { SCHEDULES, scheduleKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { requireOwner } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";

export const schedules = new Table<Schedule>();

export async function readSchedule(ports: TablePorts, name: string): Promise<Schedule | undefined> {
  return (await schedules.get(ports, scheduleKey(name)))?.value;
}

export async function findSchedule(ports: TablePorts, name: string): Promise<Schedule> {
  const schedule = await readSchedule(ports, name);
  if (schedule) return schedule;
  const known = (await schedules.page(ports, SCHEDULES, { limit: 200 })).items.map(({ key }) => key.sk);
  throw unknownName("schedule", name, known, "not-found");
}

export async function findOwnSchedule(ports: TablePorts, principal: Principal, name: string): Promise<Schedule> {
  const schedule = await findSchedule(ports, name);
  requireOwner(principal, `schedule ${name}`, schedule.author ?? {});
  return schedule;
}
