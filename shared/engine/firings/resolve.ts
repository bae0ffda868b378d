import { quote, Refusal } from "../../contract/errors.ts";
import {
  overridesOf,
  type ResolverAnswer,
  type ScheduleDefinition,
  scheduleBounds,
} from "../../contract/schema/schedule.ts";
import { fillFromEvent } from "../../rules/schedules/event-fields.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";
import { mergeSpecs } from "../../rules/spec/merge.ts";
import type { Context } from "../context.ts";
import { drawRunId } from "../runs/store.ts";
import { latestTask, lookUpTask } from "../tasks/find.ts";
import type { Firing, Progress } from "./firing.ts";

/** Leaves room in the firing's item for its event. */
const MOST_SPEC_BYTES = 3 * scheduleBounds.definitionBytes;

/** The built-in resolvers. They only read, so they can be asked again. */
export async function chooseTask(context: Context, definition: ScheduleDefinition): Promise<ResolverAnswer> {
  if (definition.task !== undefined) return { task: definition.task };
  if (definition.resolver !== undefined) throw new Error("a user's resolver is not built in");
  const { latestProject: project, latestTag: tags = [] } = definition;
  const task = await latestTask(context, { project, tags });
  if (task) return { task: task.id };
  const wanted = [...(project ? [`the project ${quote(project)}`] : []), ...tags.map((tag) => `the tag ${quote(tag)}`)];
  throw new Refusal(`no unarchived task has ${wanted.join(" and ")}`);
}

/** Fixes the task, the spec and the run's id, so that whoever goes on from here makes the same run. */
export async function resolve(
  context: Context,
  { definition, author }: Schedule,
  firing: Firing,
  { task, ...answer }: ResolverAnswer,
): Promise<Progress> {
  const { id: taskId } = await lookUpTask(context, task);
  const overrides = overridesOf(definition);
  const filled = overrides.params ? { params: fillFromEvent(overrides.params, firing.event) } : {};
  const spec = { ...mergeSpecs(overrides, filled, answer), task: taskId };
  if (Buffer.byteLength(JSON.stringify(spec)) > MOST_SPEC_BYTES) {
    throw new Refusal(`the overrides and parameters come to more than ${MOST_SPEC_BYTES} bytes`);
  }
  return { stage: "resolved", taskId, runId: await drawRunId(context), spec, author };
}
