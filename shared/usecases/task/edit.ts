import type { TaskSummary } from "../../contract/api/task-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { TaskEdit } from "../../contract/schema/task.ts";
import type { Context } from "../../engine/context.ts";
import { lookUpTask } from "../../engine/tasks/find.ts";
import { putHints, summaryOf, type Task } from "../../engine/tasks/task.ts";
import { type TaskChange, writeTask } from "../../engine/tasks/write.ts";
import { requireOwner } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { requireName } from "./names.ts";

export async function editTask(
  context: Context,
  principal: Principal,
  idOrName: string,
  edit: TaskEdit,
): Promise<TaskSummary> {
  const { id, name, archived, author = {} } = await lookUpTask(context, idOrName, "not-found");
  requireOwner(principal, `task ${id}`, author);
  if (archived && edit.archived === false) await requireName(context, principal, name);
  await putHints(context, id, { tags: edit.addTags });
  return summaryOf(await writeTask(context, id, (task) => task && edited(task, edit), edit.cause));
}

function edited(task: Task, { addTags = [], removeTags = [], archived = task.archived }: TaskEdit): TaskChange {
  const tags = [...new Set([...task.tags, ...addTags])].filter((tag) => !removeTags.includes(tag));
  if (tags.length > bounds.tags) throw new Refusal(`task ${task.id} would have more than ${bounds.tags} tags`);
  return { task: { ...task, tags, archived }, addedTags: tags.filter((tag) => !task.tags.includes(tag)) };
}
