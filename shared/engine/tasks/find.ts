import type { TaskSummary, TaskView } from "../../contract/api/task-routes.ts";
import { quote, Refusal, type RefusalKind, unknownName } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { TASK_ID } from "../../contract/schema/task.ts";
import { taskKey, taskSpecKey } from "../../ports/keys.ts";
import type { TablePorts } from "../../ports/table.ts";
import { pageOfTasks, summaryOf, type Task, type TaskFilter, taskSpecs, tasks } from "./task.ts";

export interface FoundTask extends Task {
  /** Without the name, project and tags, which are the task's own. */
  spec: Spec;
}

/** The newest unarchived task that matches. */
export async function latestTask(ports: TablePorts, filter: TaskFilter): Promise<Task | undefined> {
  let page = await pageOfTasks(ports, filter, { limit: 4 });
  for (;;) {
    const task = page.found.find(({ archived }) => !archived);
    if (task || !page.next) return task;
    page = await pageOfTasks(ports, filter, { limit: 200, after: page.next });
  }
}

/** An id finds its task even if archived. A name finds the newest unarchived task so named. */
export async function lookUpTask(ports: TablePorts, idOrName: string, kind: RefusalKind = "invalid"): Promise<Task> {
  if (TASK_ID.test(idOrName)) {
    const stored = await tasks.get(ports, taskKey(idOrName));
    if (!stored) throw new Refusal(`unknown task ${quote(idOrName)}: no task has that id`, kind);
    return stored.value;
  }
  const task = await latestTask(ports, { name: idOrName });
  if (task) return task;
  const [archived] = (await pageOfTasks(ports, { name: idOrName }, { limit: 1 })).found;
  if (archived) throw new Refusal(`task ${quote(idOrName)} is archived; its id, ${archived.id}, still finds it`, kind);
  const recent = await listTasks(ports, { limit: 200 });
  throw unknownName("task", idOrName, [...new Set(recent.tasks.map(({ name }) => name))], kind);
}

export async function findTask(ports: TablePorts, idOrName: string, kind?: RefusalKind): Promise<FoundTask> {
  const task = await lookUpTask(ports, idOrName, kind);
  const spec = await taskSpecs.get(ports, taskSpecKey(task.id));
  if (!spec) throw new Error(`task ${task.id} has lost its spec`);
  return { ...task, spec: spec.value };
}

export async function showTask(ports: TablePorts, idOrName: string): Promise<TaskView> {
  const task = await findTask(ports, idOrName, "not-found");
  return { ...summaryOf(task), spec: task.spec };
}

export async function listTasks(
  ports: TablePorts,
  query: { name?: string; project?: string; tag?: string; archived?: boolean; cursor?: string; limit?: number },
): Promise<{ tasks: TaskSummary[]; cursor: string | null }> {
  const filter = { name: query.name, project: query.project, tags: query.tag === undefined ? [] : [query.tag] };
  const page = await pageOfTasks(ports, filter, { after: query.cursor, limit: query.limit ?? 100 });
  const shown = page.found.filter((task) => query.archived || !task.archived);
  return { tasks: shown.map(summaryOf), cursor: page.next ?? null };
}
