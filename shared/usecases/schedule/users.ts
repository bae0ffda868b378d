import { quote, Refusal } from "../../contract/errors.ts";
import { overridesOf, type ScheduleDefinition } from "../../contract/schema/schedule.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Context } from "../../engine/context.ts";
import { chooseTask } from "../../engine/firings/resolve.ts";
import { schedules } from "../../engine/schedules/schedule.ts";
import { findTask } from "../../engine/tasks/find.ts";
import { SCHEDULES } from "../../ports/keys.ts";
import { mergeSpecs } from "../../rules/spec/merge.ts";

/** Keeps the look-ups of their tasks within one request. */
const MOST_SCHEDULES = 1_000;

/** A warning for each schedule whose next firing would fail without this group or limit. */
export async function scheduleWarnings(context: Context, kind: "group" | "limit", name: string): Promise<string[]> {
  const warnings: string[] = [];
  let after: string | undefined;
  for (let read = 0; read < MOST_SCHEDULES; ) {
    const { items, next } = await schedules.page(context, SCHEDULES, { after, limit: 100 });
    const specs = await Promise.all(items.map(({ value }) => nextSpec(context, value.definition)));
    for (const { value } of items.filter((_, index) => uses(specs[index] ?? {}, kind, name))) {
      warnings.push(
        `schedule ${quote(value.name)} uses the ${kind} ${quote(name)}, so its firings will fail. ` +
          `Change or remove the schedule, or set the ${kind} again.`,
      );
    }
    if (!next) return warnings;
    after = next;
    read += items.length;
  }
  return [...warnings, `only the first ${MOST_SCHEDULES} schedules were checked for the ${kind} ${quote(name)}`];
}

/** Which task a user's resolver picks cannot be known, and one that is missing has no say. */
async function nextSpec(context: Context, definition: ScheduleDefinition): Promise<Spec> {
  const overrides = overridesOf(definition);
  if (definition.resolver !== undefined) return overrides;
  try {
    const { task } = await chooseTask(context, definition);
    return mergeSpecs((await findTask(context, task)).spec, overrides);
  } catch (error) {
    if (error instanceof Refusal) return overrides;
    throw error;
  }
}

function uses(spec: Spec, kind: "group" | "limit", name: string): boolean {
  const runs = spec.steps ? Object.values(spec.steps) : [spec];
  if (kind === "group") return runs.some(({ group = spec.group }) => group === name);
  return [spec, ...runs].some(({ limits = {} }) => Object.hasOwn(limits, name));
}
