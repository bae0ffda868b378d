import * as z from "zod";
import { bounds } from "../bounds.ts";
import { scalar, toggle } from "./fields.ts";

const condition = scalar(
  `a condition of up to ${bounds.conditionCharacters} characters, such as steps.test.results.acc > 0.9`,
  z.string(),
  (text) => (text.trim() !== "" && text.trim().length <= bounds.conditionCharacters ? text.trim() : undefined),
);

export const conditionFields = {
  when: condition.describe("For a step: a CEL expression. If it is false, the step and what follows it are skipped."),
  always: toggle.describe("Run once its parents have ended, however they did."),
};
