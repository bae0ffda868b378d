import type { EntryView, RunView, SetView } from "../../shared/contract/api/views.ts";
import { goalOf } from "../../shared/rules/results/goal.ts";
import type { Value } from "../../shared/rules/results/value.ts";

// An older deployment's answers have none of the fields that these read.

const DIGITS = 6;
const MOST_IN_A_LINE = 3;

/** A result for a person to read. JSON and CSV have every digit. */
export function valueText(value: Value | undefined): string | undefined {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return value?.toString();
  return String(Number(value.toPrecision(DIGITS)));
}

/** A name from a job may be one that every object has, such as `constructor`. */
export function own<T>(map: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(map, name) ? map[name] : undefined;
}

export function statusText(entry: Pick<EntryView, "status" | "pruned">): string {
  return entry.pruned === true ? "pruned" : entry.status;
}

/** `42.7 with acc=0.91` */
export function bestText({ best, goal }: SetView): string | undefined {
  return best && goal ? `${best.id} with ${goalOf(goal).name}=${valueText(best.value)}` : undefined;
}

/** `acc=0.91 at step 3`: the goal, or else the first few results. */
export function resultsText({ results = {}, step, spec }: RunView): string | undefined {
  const goal = spec.goal === undefined ? undefined : goalOf(spec.goal).name;
  const names = goal !== undefined && Object.hasOwn(results, goal) ? [goal] : Object.keys(results);
  const shown = names.slice(0, MOST_IN_A_LINE).map((name) => `${name}=${valueText(results[name])}`);
  if (names.length > shown.length) shown.push("…");
  return shown.length === 0 ? undefined : shown.join(" ") + (typeof step === "number" ? ` at step ${step}` : "");
}
