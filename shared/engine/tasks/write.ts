import { messageOf } from "../../contract/errors.ts";
import type { Work } from "../../contract/protocol.ts";
import type { TriggerEvent } from "../../contract/schema/schedule.ts";
import { taskKey } from "../../ports/keys.ts";
import { randomToken } from "../../ports/random.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { depthAfter } from "../firings/depth.ts";
import { raiseEvent } from "../firings/events.ts";
import { mark, unmark } from "../markers.ts";
import { schedulesFor } from "../schedules/triggers.ts";
import { type Task, tasks } from "./task.ts";

export interface TaskChange {
  task: Task;
  saved?: boolean;
  addedTags: string[];
}

/** Writes a change to a task together with the events that it causes, so that a crash loses neither. */
export async function writeTask(
  context: Context,
  id: string,
  change: (task: Task | undefined) => TaskChange | undefined,
  cause?: string,
): Promise<Task> {
  const work: Work = { kind: "event", id: `${id}/${randomToken(context)}` };
  let marked = false;
  const { after } = await tasks.update(context, taskKey(id), async (stored) => {
    const changed = change(stored);
    if (!changed) return undefined;
    const events = eventsOf(changed, work.id);
    if ((await schedulesFor(context, events)).length === 0) return changed.task;
    const depth = await depthAfter(context, cause);
    await mark(context, work);
    marked = true;
    return { ...changed.task, outbox: [...(stored?.outbox ?? []), ...events.map((event) => ({ event, depth }))] };
  });
  if (!after) throw new Error(`task ${id} was not written`);
  try {
    if (marked && !(await emptyOutbox(context, work))) await unmark(context, work);
  } catch (error) {
    context.log.warn(`the triggers of task ${id} are left to the reconciler: ${messageOf(error)}`);
    await continueLater(context, work);
  }
  return after.value;
}

function eventsOf({ task, saved, addedTags }: TaskChange, changeId: string): TriggerEvent[] {
  const detail = { id: task.id, name: task.name, project: task.project, tags: task.tags };
  const events: TriggerEvent[] = saved ? [{ id: `${changeId}/saved`, type: "task.saved", detail }] : [];
  if (addedTags.length === 0) return events;
  return [...events, { id: `${changeId}/tagged`, type: "task.tagged", detail: { ...detail, addedTags } }];
}

/** Raises the events of one change and removes its marker. False if the task does not hold any. */
export async function emptyOutbox(context: Context, work: Work): Promise<boolean> {
  const key = taskKey(work.id.slice(0, work.id.indexOf("/")));
  const isOwn = ({ event }: { event: TriggerEvent }): boolean => event.id.startsWith(`${work.id}/`);
  const own = (await tasks.get(context, key))?.value.outbox?.filter(isOwn) ?? [];
  if (own.length === 0) return false;
  for (const { event, depth } of own) await raiseEvent(context, event, depth);
  await tasks.update(context, key, (task) => task && { ...task, outbox: task.outbox?.filter((sent) => !isOwn(sent)) });
  await unmark(context, work);
  return true;
}
