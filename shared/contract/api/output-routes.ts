import * as z from "zod";
import { bounds } from "../bounds.ts";
import { attemptNumber, integer, partKey, runId } from "../schema/fields.ts";
import { paging, type Route } from "./route.ts";

/** Whether a path can only lead downward from the folder that it starts in. */
export function isPathInside(path: string): boolean {
  return !path.includes("\0") && path.split("/").every((name) => !["", ".", ".."].includes(name));
}

const path = z.string().max(4096).refine(isPathInside, "expected a path inside the output folder, such as logs/1.txt");
const beforeAttempt = attemptNumber
  .optional()
  .describe("The folder that a fresh rerun set aside before this attempt, in place of the present one.");
const party = partKey.optional().describe("A party at a peer, whose folder is there, if the peer lets it be read.");

const outputEntry = z.object({
  path: z.string().describe("From the output folder. A folder comes before what is in it."),
  kind: z
    .enum(["file", "folder", "link", "other"])
    .describe("`other` is a pipe, a device, or a name that is not UTF-8."),
  bytes: z.number(),
  modifiedAt: z.string(),
  executable: z.boolean(),
  target: z.string().optional().describe("Of a link. One that stays in the output folder is given as relative."),
});

const outputPage = z.object({
  entries: z.array(outputEntry),
  cursor: z.string().nullable(),
  unavailable: z
    .array(z.object({ path: z.string(), reason: z.string() }))
    .optional()
    .describe("The folders of a sweep's or pipeline's runs that their peers do not give."),
});

const outputPiece = z.object({
  data: z.string().describe(`Base64 of up to ${bounds.outputPieceBytes} bytes.`),
  bytes: z.number().describe("The size of the whole file."),
  modifiedAt: z.string(),
  version: z.string().describe("Pieces belong together only if this is the same for all."),
});

export const outputRoutes = {
  listOutputs: {
    method: "GET",
    path: "/v1/runs/{id}/outputs",
    summary: "List what is in the output folder of a run, sweep or pipeline. Links are never followed",
    permission: "viewer",
    params: z.object({ id: runId }),
    query: z.strictObject({ cursor: path.optional(), limit: paging.limit, beforeAttempt, party }),
    response: outputPage,
  },
  readOutput: {
    method: "GET",
    path: "/v1/runs/{id}/outputs/content",
    summary: "Read a piece of one file in an output folder",
    permission: "viewer",
    params: z.object({ id: runId }),
    query: z.strictObject({ path, offset: integer(0, Number.MAX_SAFE_INTEGER).optional(), beforeAttempt, party }),
    response: outputPiece,
  },
} as const satisfies Record<string, Route>;

export type OutputEntry = z.output<typeof outputEntry>;
export type OutputPage = z.output<typeof outputPage>;
export type OutputPiece = z.output<typeof outputPiece>;
