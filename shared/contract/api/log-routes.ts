import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer, partKey, runId } from "../schema/fields.ts";
import { paging, type Route } from "./route.ts";

const logPage = z.object({
  text: z.string(),
  attempt: z.number().nullable().describe("null until the run has had an attempt."),
  cursor: z.string().describe("Continues after this text, in the same attempt."),
  more: z.boolean().describe("Whether to ask again at once."),
  complete: z.boolean().describe("The attempt has ended and all of its log has been given."),
});

export const logRoutes = {
  getLogs: {
    method: "GET",
    path: "/v1/runs/{id}/logs",
    summary: "Read a page of one job's log: by default the latest attempt's first job",
    params: z.object({ id: runId }),
    query: z
      .strictObject({
        attempt: integer(1, 1_000_000),
        party: partKey,
        rank: integer(0, bounds.workers).describe("The replica or node."),
        cursor: paging.cursor,
      })
      .partial(),
    response: logPage,
  },
} as const satisfies Record<string, Route>;

export type LogPage = z.output<typeof logPage>;
