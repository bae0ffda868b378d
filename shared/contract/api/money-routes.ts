import * as z from "zod";
import { matching, name, someOf } from "../schema/fields.ts";
import { budgetSchema, DIMENSIONS, day, PERIODS, policyEditSchema } from "../schema/money.ts";
import type { Route } from "./route.ts";

const policyView = z.object({
  fairShare: z.boolean(),
  halfLife: z.number(),
  gpuPrices: z.record(z.string(), z.number()),
});

const usageRow = z.object({
  user: z.string().nullable().optional(),
  project: z.string().nullable().optional(),
  group: z.string().optional(),
  gpuType: z.string().nullable().optional().describe("null for jobs without GPUs, and for cards of no stated type."),
  day: z.string().optional(),
  gpuHours: z.number(),
  usd: z.number().describe("An estimate, at the rates that the jobs started with."),
});

const usageReport = z.object({
  since: z.string().describe("The first day, in UTC."),
  until: z.string().describe("The last day."),
  rows: z.array(usageRow).describe("Each has one key for each of `by`. By day, and then the largest first."),
});

const budgetView = z.object({
  name: z.string(),
  usd: z.number().nullable(),
  gpuHours: z.number().nullable(),
  per: z.enum(PERIODS),
  user: z.string().nullable(),
  project: z.string().nullable(),
  group: z.string().nullable(),
  // biome-ignore lint/suspicious/noThenProperty: it is text, so nothing takes a budget for a promise
  then: z.enum(["wait", "stop"]),
  used: z.number().describe("In this period and in the budget's unit. Running jobs count up to the last minute."),
  spent: z.boolean().describe("Whether it holds runs back."),
  resetsAt: z.string(),
  warnings: z.array(z.string()).optional().describe("When it is set: why it may never be spent."),
});

const params = z.object({ name });

export const moneyRoutes = {
  getPolicy: {
    method: "GET",
    path: "/v1/policy",
    summary: "Show the settings of fair share, and the prices of GPUs",
    permission: "viewer",
    response: policyView,
  },
  setPolicy: {
    method: "PATCH",
    path: "/v1/policy",
    summary: "Change the settings of fair share, or the prices of GPUs",
    permission: "admin",
    body: policyEditSchema,
    response: policyView,
  },
  getUsageReport: {
    method: "GET",
    path: "/v1/usage/report",
    summary: "Sum up GPU hours and estimated dollars, running jobs included",
    permission: "viewer",
    query: z
      .strictObject({
        month: matching(/^\d{4}-(0[1-9]|1[0-2])$/, "a month such as 2027-01").describe("The default is this month."),
        since: day.describe("The first day, in UTC."),
        until: day.describe("The last day. The default is today."),
        by: someOf(DIMENSIONS).describe("The default is `user`."),
      })
      .partial(),
    response: usageReport,
  },
  listBudgets: {
    method: "GET",
    path: "/v1/budgets",
    summary: "List budgets, with what has been used of each",
    permission: "viewer",
    response: z.object({ budgets: z.array(budgetView) }),
  },
  setBudget: {
    method: "PUT",
    path: "/v1/budgets/{name}",
    summary: "Create or replace a budget",
    permission: "admin",
    params,
    body: budgetSchema,
    response: budgetView,
  },
  removeBudget: {
    method: "DELETE",
    path: "/v1/budgets/{name}",
    summary: "Remove a budget",
    permission: "admin",
    params,
    response: z.object({ removed: z.string() }),
  },
} as const satisfies Record<string, Route>;

export type PolicyView = z.output<typeof policyView>;
export type UsageRow = z.output<typeof usageRow>;
export type UsageReport = z.output<typeof usageReport>;
export type BudgetView = z.output<typeof budgetView>;
