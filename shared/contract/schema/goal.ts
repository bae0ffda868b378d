import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer, scalar, toggle } from "./fields.ts";

/** What can name a result. */
export function isResultName(name: string): boolean {
  // No character takes more than three bytes for each of its code units.
  const isShort =
    name.length * 3 <= bounds.resultNameBytes || new TextEncoder().encode(name).length <= bounds.resultNameBytes;
  return isShort && name !== "" && name === name.trim() && name !== "__proto__" && !/[\p{Cc}\p{Cs}]/u.test(name);
}

export const resultName = scalar("the name of a result", z.string(), (text) =>
  isResultName(text.trim()) ? text.trim() : undefined,
);

function readGoal(text: string): string | undefined {
  const [, direction, name = ""] = /^\s*(max|min)(?:imi[sz]e)?\s*:\s*(.*?)\s*$/is.exec(text) ?? [];
  return direction && isResultName(name) && name !== "step" ? `${direction.toLowerCase()}:${name}` : undefined;
}

const goal = scalar("max:NAME or min:NAME, such as max:acc", z.string(), readGoal);

/** A goal, or only a name. */
export const sortOrder = scalar(
  "NAME, max:NAME or min:NAME",
  z.string(),
  (text) => readGoal(text) ?? (isResultName(text.trim()) ? text.trim() : undefined),
);

export const goalFields = {
  goal: goal.describe("The metric that ranks a sweep's runs, as max:NAME or min:NAME."),
  prune: toggle.describe("Stop the runs of a sweep that fall behind on its goal."),
  pruneAfter: integer(1, 1_000_000_000).describe("With `prune`: the step of the first rung. The default is 1."),
  pruneFactor: integer(2, 100).describe("With `prune`: one run in this many passes a rung. The default is 3."),
};
