import * as z from "zod";
import { bounds } from "../bounds.ts";
import { FORMS, readDistribution } from "../distribution.ts";
import { integer, scalar, text } from "./fields.ts";

export const paramKey = z
  .string()
  .regex(/^[A-Za-z_][\w./-]{0,127}$/, "expected a parameter name of letters, digits, '_', '-', '.' and '/'");

export const paramsSchema = z.record(paramKey, text);

const distribution = scalar(FORMS, z.string(), (typed) =>
  typed.includes("\0") ? undefined : typed.trim(),
).superRefine((input, { issues }) => {
  const read = readDistribution(input);
  if ("expected" in read) issues.push({ code: "custom", message: `expected ${read.expected}`, input });
});

function readShare(typed: string): number | string | undefined {
  const [, count, percent] = /^(?:(\d+)|(\d+(?:\.\d{1,4})?) *%)$/.exec(typed.trim()) ?? [];
  if (Number(count) >= 1 && Number(count) <= bounds.runsPerSubmission) return Number(count);
  return Number(percent) > 0 && Number(percent) <= 100 ? `${Number(percent)}%` : undefined;
}

export const searchFields = {
  sample: z.record(paramKey, distribution).describe(`Parameters that each run draws, from ${FORMS}.`),
  trials: z
    .array(paramsSchema, { error: "expected a list of parameter maps, such as [{ lr: 0.1 }, { lr: 0.01 }]" })
    .min(1, "expected at least one trial")
    .max(bounds.runsPerSubmission, `expected at most ${bounds.runsPerSubmission} trials`)
    .describe("A run for each of these maps of parameters."),
  index: integer(0, bounds.runsPerSubmission).describe(
    "A fixed `{{index}}`, as for one run of a sweep that is repeated.",
  ),
  minSucceeded: scalar(
    `a number of runs from 1 to ${bounds.runsPerSubmission}, or a share such as 80%`,
    z.union([z.number(), z.string()]),
    readShare,
  ).describe("A sweep succeeds if this many of its runs do, or are skipped or pruned. The default is all."),
};
