import * as z from "zod";
import { bounds } from "../bounds.ts";
import { scalar, toggle } from "./fields.ts";

const condition = scalar(
  `a condition of up to ${bounds.conditionCharacters} characters, such as steps.test.results.acc > 0.9`,
  z.string(),
  (typed) => {
    const text = typed.trim();
    // YAML also spells these with capitals.
    if (/^(true|false)$/i.test(text)) return text.toLowerCase();
    return text !== "" && text.length <= bounds.conditionCharacters ? text : undefined;
  },
);

export const conditionFields = {
  when: condition.describe("For a step: a CEL expression. If it is false, the step and what follows it are skipped."),
  always: toggle.describe("Run once its parents have ended, however they did."),
};
