import type { OutputPage, OutputPiece, outputRoutes } from "../../contract/api/output-routes.ts";
import type { RouteRequest } from "../../contract/api/route.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { readEntry } from "../../engine/runs/store.ts";
import { askOutputs } from "../../ports/outputs.ts";
import { hasHadPeers } from "../../ports/peers/directory.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setAsidePath } from "../../rules/runs/set-aside.ts";
import { folderIdOf, outputPath } from "../../rules/spec/folders.ts";
import {
  AT_PEERS,
  listAtPeer,
  listMembersAtPeers,
  memberAtPeer,
  readAtPeer,
  remoteFolderOf,
} from "./remote-outputs.ts";

type Query<Name extends keyof typeof outputRoutes> = RouteRequest<(typeof outputRoutes)[Name]>["query"];

/** A folder outlives its run, so a run that is missing is refused only if its folder is too. */
export async function listOutputs(context: Context, id: string, query: Query<"listOutputs">): Promise<OutputPage> {
  const { cursor, limit = bounds.pageSize, beforeAttempt, party } = query;
  const entry = (await readEntry(context, id))?.value;
  const remote = beforeAttempt === undefined ? remoteFolderOf(entry, party) : undefined;
  if (remote) return listAtPeer(context, remote, { cursor, limit });
  const set = entry?.kind === "run" || beforeAttempt !== undefined ? undefined : entry;
  if (set && cursor?.split("/")[0] === AT_PEERS) return listMembersAtPeers(context, set, cursor, limit);

  const page = await askOutputs(context, {
    call: "list",
    folder: folderOf(entry ?? { id }, beforeAttempt),
    cursor,
    limit,
  });
  if (!page) await findEntry(context, id);
  if (!page && beforeAttempt !== undefined)
    throw new Refusal(`no output folder of ${id} was set aside before attempt ${beforeAttempt}`, "not-found");
  const next = page?.cursor ?? (set && (await hasHadPeers(context)) ? AT_PEERS : null);
  return { entries: page?.entries ?? [], cursor: next };
}

export async function readOutput(context: Context, id: string, query: Query<"readOutput">): Promise<OutputPiece> {
  const { path, offset = 0, beforeAttempt, party } = query;
  const entry = (await readEntry(context, id))?.value;
  if (beforeAttempt === undefined) {
    const own = remoteFolderOf(entry, party);
    const remote = own
      ? { folder: own, path }
      : entry && entry.kind !== "run" && (await memberAtPeer(context, entry, path));
    if (remote) return readAtPeer(context, remote.folder, { path: remote.path, offset });
  }
  return askOutputs(context, { call: "read", folder: folderOf(entry ?? { id }, beforeAttempt), path, offset });
}

function folderOf(entry: Entry | Pick<Entry, "id">, beforeAttempt: number | undefined): string {
  return beforeAttempt === undefined ? outputPath(folderIdOf(entry)) : setAsidePath(entry, beforeAttempt);
}
