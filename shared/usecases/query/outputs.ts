import type { OutputPage, OutputPiece, outputRoutes } from "../../contract/api/output-routes.ts";
import type { RouteRequest } from "../../contract/api/route.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { readEntry } from "../../engine/runs/store.ts";
import { askOutputs } from "../../ports/outputs.ts";
import { folderIdOf, outputPath, setAsidePath } from "../../rules/spec/folders.ts";

type Query<Name extends keyof typeof outputRoutes> = RouteRequest<(typeof outputRoutes)[Name]>["query"];

/** A folder outlives its run, so a run that is missing is refused only if its folder is too. */
export async function listOutputs(context: Context, id: string, query: Query<"listOutputs">): Promise<OutputPage> {
  const { cursor, limit = bounds.pageSize, beforeAttempt } = query;
  const page = await askOutputs(context, {
    call: "list",
    folder: await folderOf(context, id, beforeAttempt),
    cursor,
    limit,
  });
  if (page) return page;
  await findEntry(context, id);
  if (beforeAttempt === undefined) return { entries: [], cursor: null };
  throw new Refusal(`no output folder of ${id} was set aside before attempt ${beforeAttempt}`, "not-found");
}

export async function readOutput(context: Context, id: string, query: Query<"readOutput">): Promise<OutputPiece> {
  const { path, offset = 0, beforeAttempt } = query;
  return askOutputs(context, { call: "read", folder: await folderOf(context, id, beforeAttempt), path, offset });
}

async function folderOf(context: Context, id: string, beforeAttempt: number | undefined): Promise<string> {
  if (beforeAttempt !== undefined) return setAsidePath(id, beforeAttempt);
  return outputPath(folderIdOf((await readEntry(context, id))?.value ?? { id }));
}
