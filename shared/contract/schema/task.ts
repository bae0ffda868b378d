import * as z from "zod";
import { bounds } from "../bounds.ts";
import { label, listOf, text, toggle } from "./fields.ts";
import { specSchema } from "./spec.ts";

export const TASK_ID = /^t-[1-9]\d{0,11}$/;

export const taskName = label.refine((name) => !TASK_ID.test(name), "expected a name that cannot pass for a task id");

/** What made a request, so that a chain of triggers can be followed through a resolver or a job. */
export const causeField = text
  .pipe(z.string().max(200))
  .optional()
  .describe("The id of the firing or run that makes this request. A chain of triggers counts on from it.");

/** A task's spec. Its `project` and `tags` are the task's own; `task` names a task to copy. */
export const taskSpecSchema = specSchema.omit({ name: true });

export const newTaskSchema = taskSpecSchema.extend({ name: taskName, cause: causeField });
export type NewTask = z.output<typeof newTaskSchema>;

export const taskEditSchema = z
  .strictObject({
    addTags: listOf(label, bounds.tags),
    removeTags: listOf(label, bounds.tags),
    archived: toggle,
    cause: causeField,
  })
  .partial();
export type TaskEdit = z.output<typeof taskEditSchema>;
