import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer, runId } from "../schema/fields.ts";
import { resultName, sortOrder } from "../schema/goal.ts";
import { STATUSES } from "../schema/status.ts";
import { paging, type Route } from "./route.ts";
import { resultsView } from "./views.ts";

const params = z.object({ id: runId });

const resultRow = z.object({
  id: z.string(),
  status: z.enum(STATUSES),
  pruned: z.boolean(),
  step: z.number().nullable().describe("The step that it reported last."),
  params: z.record(z.string(), z.string()),
  results: resultsView,
});

const ranking = z.object({
  goal: z.string().nullable().describe("Its goal or, without one, what `sort` asked for: max:NAME or min:NAME."),
  best: z.string().nullable().describe("The run that is best at that, of those that have succeeded or still may."),
  total: z.number(),
  runs: z.array(resultRow),
  cursor: z.string().nullable(),
});

const series = z.object({
  id: z.string(),
  name: z.string(),
  points: z.array(z.tuple([z.number(), z.number().nullable()])).describe("Step and value. null is not finite."),
  thinned: z.boolean().describe("More steps were reported than are kept."),
});

const runIds = z.preprocess(
  (ids: string | string[]) => (typeof ids === "string" ? ids.split(",") : ids),
  z.array(runId).max(bounds.seriesPerPage, `expected at most ${bounds.seriesPerPage} ids`),
);

export const resultRoutes = {
  getResults: {
    method: "GET",
    path: "/v1/runs/{id}/results",
    summary: "Rank runs by what they reported, best first. While they go on, a run may move between pages",
    permission: "viewer",
    params,
    query: z
      .strictObject({
        sort: sortOrder.describe("In place of the goal. A bare name is highest first, unless it is the goal's."),
        limit: integer(1, bounds.runsPerSubmission).describe("A page also ends at 4 MB."),
        cursor: paging.cursor,
      })
      .partial(),
    response: ranking,
  },
  getSeries: {
    method: "GET",
    path: "/v1/runs/{id}/series",
    summary: "Read the metrics that runs reported with a step. A page may be empty and have a cursor",
    permission: "viewer",
    params,
    query: z
      .strictObject({
        name: resultName.describe("Only this metric."),
        runs: runIds.describe("Only these runs of the sweep or pipeline, with commas."),
        cursor: paging.cursor,
      })
      .partial(),
    response: z.object({ series: z.array(series), cursor: z.string().nullable() }),
  },
} as const satisfies Record<string, Route>;

export type ResultRow = z.output<typeof resultRow>;
export type Ranking = z.output<typeof ranking>;
export type SeriesView = z.output<typeof series>;
