import * as z from "zod";
import { duration, label, name, oneOf, scalar, toggle } from "./fields.ts";

const MOST_AMOUNT = 1e9;

function amount(expected: string, sign = "") {
  return scalar(expected, z.number().meta({ minimum: 0, maximum: MOST_AMOUNT }), (text) => {
    const digits = text.trim().replace(sign, "");
    return /^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(digits) && Number(digits) <= MOST_AMOUNT ? Number(digits) : undefined;
  });
}

const dollars = amount("US dollars from 0 to a billion, such as 2.50, with no separator for thousands", "$");

/** The key in `gpuPrices` for every type that has no price of its own. */
export const ANY_GPU = "default";

/** What is left out stays as it is. */
export const policyEditSchema = z
  .strictObject({
    fairShare: toggle,
    halfLife: duration(1).describe("After this long, GPU time counts half towards a user's place in line."),
    gpuPrices: z
      .record(z.string().regex(/^[A-Za-z0-9][\w .-]{0,63}$/, "expected a GPU type such as a100"), dollars.nullable())
      .describe(`US dollars for an hour of one GPU, by type or as \`${ANY_GPU}\`. null removes a price.`),
  })
  .partial();
export type PolicyEdit = z.output<typeof policyEditSchema>;

export const PERIODS = ["day", "week", "month"] as const;
export type Period = (typeof PERIODS)[number];

export const budgetSchema = z
  .strictObject({
    usd: dollars.optional(),
    gpuHours: amount("GPU hours from 0 to a billion, such as 100 or 0.5, with no separator for thousands").optional(),
    per: oneOf(PERIODS).describe("Periods turn at midnight UTC, and weeks on Monday."),
    user: label.optional(),
    project: label.optional(),
    group: name.optional(),
    // biome-ignore lint/suspicious/noThenProperty: it is text, so nothing takes a budget for a promise
    then: oneOf(["wait", "stop"]).optional().describe("`stop` also stops running jobs. The default is `wait`."),
  })
  .refine(({ usd, gpuHours }) => (usd === undefined) !== (gpuHours === undefined), "give either usd or gpuHours");
export type Budget = z.output<typeof budgetSchema>;

export const DIMENSIONS = ["user", "project", "group", "gpu-type", "day"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export const day = scalar("a date such as 2027-01-31", z.string(), (text) => {
  const instant = /^\d{4}-\d\d-\d\d$/.test(text.trim()) ? Date.parse(text.trim()) : Number.NaN;
  return !Number.isNaN(instant) && new Date(instant).toISOString().startsWith(text.trim()) ? text.trim() : undefined;
});
