import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer, partKey, runId, toggle } from "../schema/fields.ts";
import { paging, type Route } from "./route.ts";

const MOST_TAIL_LINES = 1_000_000;

const logPage = z.object({
  text: z.string().describe("Pages add up to the log. One may end inside a progress bar or a very long line."),
  lines: z.number().describe("How many lines begin in this text."),
  times: z
    .array(z.string().nullable())
    .optional()
    .describe("With `timestamps`: when each of those lines began, or null where that is not known."),
  attempt: z.number().nullable().describe("null until the run has had an attempt."),
  cursor: z.string().describe("Continues after this text, in the same attempt."),
  earlier: z.string().nullable().describe("For `before`. null when nothing comes before this text."),
  more: z.boolean().describe("Whether to ask again at once."),
  complete: z.boolean().describe("The attempt has ended and all of its log has been given."),
});

export const logRoutes = {
  getLogs: {
    method: "GET",
    path: "/v1/runs/{id}/logs",
    summary: "Read a page of one job's log: by default the latest attempt's first job",
    permission: "viewer",
    params: z.object({ id: runId }),
    query: z
      .strictObject({
        attempt: integer(1, 1_000_000),
        party: partKey,
        rank: integer(0, bounds.workers).describe("The replica or node."),
        cursor: paging.cursor,
        tail: integer(0, MOST_TAIL_LINES).describe(
          "Read backward: the last lines, up to this many. While `lines` falls short, `earlier` leads to the rest.",
        ),
        before: paging.cursor.describe("A page's `earlier`: with `tail`, the lines before that page."),
        timestamps: toggle,
      })
      .partial(),
    response: logPage,
  },
} as const satisfies Record<string, Route>;

export type LogPage = z.output<typeof logPage>;
