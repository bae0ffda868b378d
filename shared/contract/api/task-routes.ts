import * as z from "zod";
import { label, toggle } from "../schema/fields.ts";
import { specSchema } from "../schema/spec.ts";
import { newTaskSchema, taskEditSchema } from "../schema/task.ts";
import { paging, type Route } from "./route.ts";

export const taskSummary = z.object({
  id: z.string(),
  name: z.string(),
  project: z.string().nullable(),
  tags: z.array(z.string()),
  archived: z.boolean(),
  user: z.string().nullable().describe("Its owner."),
  createdAt: z.string(),
});
export type TaskSummary = z.output<typeof taskSummary>;

export const taskView = taskSummary.extend({ spec: specSchema });
export type TaskView = z.output<typeof taskView>;

const params = z.object({ id: label.describe("A task's id, or the name of the newest unarchived task so named.") });

export const taskRoutes = {
  addTask: {
    method: "POST",
    path: "/v1/tasks",
    summary: "Save a task. With `task`, save a copy of that one with these fields laid over it",
    permission: "member",
    body: newTaskSchema,
    keyed: true,
    response: taskView,
  },
  listTasks: {
    method: "GET",
    path: "/v1/tasks",
    summary: "List tasks, newest first. A page may be short and have a cursor",
    permission: "viewer",
    query: z
      .strictObject({
        name: label,
        project: label,
        tag: label,
        archived: toggle.describe("Include archived tasks."),
        ...paging,
      })
      .partial(),
    response: z.object({ tasks: z.array(taskSummary), cursor: z.string().nullable() }),
  },
  getTask: {
    method: "GET",
    path: "/v1/tasks/{id}",
    summary: "Show a task",
    permission: "viewer",
    params,
    response: taskView,
  },
  editTask: {
    method: "PATCH",
    path: "/v1/tasks/{id}",
    summary: "Tag, untag, archive or restore a task. Its spec never changes",
    permission: "member",
    params,
    body: taskEditSchema,
    response: taskSummary,
  },
} as const satisfies Record<string, Route>;
