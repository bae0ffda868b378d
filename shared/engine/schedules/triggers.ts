import { quote, Refusal, suggestion } from "../../contract/errors.ts";
import type { Trigger, TriggerEvent } from "../../contract/schema/schedule.ts";
import { END_STATUSES } from "../../contract/schema/status.ts";
import { TRIGGERS, triggerKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { matches, type TaskFilter } from "../tasks/task.ts";

const BUILT_IN = ["task.saved", "task.tagged", "run.ended", ...END_STATUSES.map((status) => `run.${status}`)];

/** The triggers of the schedules that are listening, apart from the schedules so that every run's end reads little. */
const listening = new Table<Trigger>();
export function setTrigger(ports: TablePorts, schedule: string, trigger: Trigger | undefined): Promise<void> {
  const key = triggerKey(schedule);
  return trigger?.event === undefined ? listening.delete(ports, key) : listening.put(ports, key, trigger);
}

/** The names of the schedules that any of these events fires. */
export async function schedulesFor(ports: TablePorts, events: TriggerEvent[]): Promise<string[]> {
  if (events.length === 0) return [];
  const all = await listening.all(ports, TRIGGERS);
  return all.filter(({ value }) => events.some((event) => isFiredBy(value, event))).map(({ key }) => key.sk);
}

export function isBuiltIn(type: string): boolean {
  return /^(task|run)\./i.test(type);
}

function isFiredBy(trigger: Trigger, { type, detail }: TriggerEvent): boolean {
  const wanted = trigger.event?.toLowerCase();
  if (wanted !== type.toLowerCase() && !(wanted === "run.ended" && type.startsWith("run."))) return false;
  const { addedTags, ...labels } = detail as TaskFilter & { addedTags?: string[] };
  // A task that already had the wanted tags is not news when it gets another.
  if (type === "task.tagged" && trigger.tags?.length && !trigger.tags.some((tag) => addedTags?.includes(tag)))
    return false;
  return matches(labels, trigger);
}

export function checkTrigger({ event, pattern, ...filter }: Trigger): void {
  if ((event === undefined) === (pattern === undefined)) throw new Refusal("on: give either an event or a pattern");
  if (pattern && Object.keys(pattern).length === 0) throw new Refusal("on.pattern: expected at least one field");
  if (event !== undefined && isBuiltIn(event)) {
    if (BUILT_IN.includes(event.toLowerCase())) return;
    throw new Refusal(
      `on: unknown event ${quote(event)}.${suggestion(event, BUILT_IN)} Known: ${BUILT_IN.join(", ")}.`,
    );
  }
  if (Object.values(filter).some((value) => value !== undefined)) {
    throw new Refusal("on: only task and run events can be filtered by project, tags and name");
  }
}

export function describeTrigger({ event, project, tags = [], name }: Trigger): string {
  if (event === undefined) return "On events that match an EventBridge pattern";
  const filters = [
    name && `named ${name}`,
    project && `in ${project}`,
    tags.length > 0 && `tagged ${tags.join(" and ")}`,
  ];
  return [`On ${event}`, ...filters.filter(Boolean)].join(", ");
}
