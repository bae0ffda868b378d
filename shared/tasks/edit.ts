import type { TaskSummary } from "../api/task-routes.ts";
import { bounds } from "../bounds.ts";
import type { Context } from "../context.ts";
import { Refusal } from "../errors.ts";
import type { TaskEdit } from "../schema/task.ts";
import { lookUpTask } from "./find.ts";
import { putHints, summaryOf, type Task } from "./task.ts";
import { type TaskChange, writeTask } from "./write.ts";

export async function editTask(context: Context, idOrName: string, edit: TaskEdit): Promise<TaskSummary> {
  const { id } = await lookUpTask(context, idOrName, "not-found");
  await putHints(context, id, { tags: edit.addTags });
  return summaryOf(await writeTask(context, id, (task) => task && edited(task, edit), edit.cause));
}

function edited(task: Task, { addTags = [], removeTags = [], archived = task.archived }: TaskEdit): TaskChange {
  const tags = [...new Set([...task.tags, ...addTags])].filter((tag) => !removeTags.includes(tag));
  if (tags.length > bounds.tags) throw new Refusal(`task ${task.id} would have more than ${bounds.tags} tags`);
  return { task: { ...task, tags, archived }, addedTags: tags.filter((tag) => !task.tags.includes(tag)) };
}
