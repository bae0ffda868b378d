import type { OutputPage, OutputPiece, outputRoutes } from "../../contract/api/output-routes.ts";
import type { RouteRequest } from "../../contract/api/route.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { askOutputs } from "../../ports/outputs.ts";
import { outputPath, setAsidePath } from "../../rules/spec/folders.ts";

type Query<Name extends keyof typeof outputRoutes> = RouteRequest<(typeof outputRoutes)[Name]>["query"];

/** A folder outlives its run, so the run is looked up only to explain one that is missing. */
export async function listOutputs(context: Context, id: string, query: Query<"listOutputs">): Promise<OutputPage> {
  const { cursor, limit = bounds.pageSize, beforeAttempt } = query;
  const page = await askOutputs(context, { call: "list", folder: folderOf(id, beforeAttempt), cursor, limit });
  if (page) return page;
  await findEntry(context, id);
  if (beforeAttempt === undefined) return { entries: [], cursor: null };
  throw new Refusal(`no output folder of ${id} was set aside before attempt ${beforeAttempt}`, "not-found");
}

export function readOutput(context: Context, id: string, query: Query<"readOutput">): Promise<OutputPiece> {
  const { path, offset = 0, beforeAttempt } = query;
  return askOutputs(context, { call: "read", folder: folderOf(id, beforeAttempt), path, offset });
}

function folderOf(id: string, beforeAttempt: number | undefined): string {
  return beforeAttempt === undefined ? outputPath(id) : setAsidePath(id, beforeAttempt);
}
