import type { OutputEntry, OutputPage, OutputPiece } from "../../contract/api/output-routes.ts";
import { Refusal } from "../../contract/errors.ts";
import { RUN_ID } from "../../contract/schema/fields.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { readEntry } from "../../engine/runs/store.ts";
import { runsOf } from "../../engine/runs/traverse.ts";
import { callPeer, PeerTrouble } from "../../ports/peers/call.ts";
import { PeerExecutor } from "../../ports/peers/executor.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { hasSentHere } from "../../rules/runs/run.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { outputPath } from "../../rules/spec/folders.ts";

/** An output folder at a peer, by the name of the job that had it last. */
export interface RemoteFolder {
  peer: string;
  name: string;
}

/** Starts the cursors that go through a set's runs at peers, after its folder here. */
export const AT_PEERS = "\u0001peers";

export function remoteFolderOf(entry: Entry | undefined, party?: string): RemoteFolder | undefined {
  const run = entry?.kind === "run" ? entry : undefined;
  const last = run?.lastStarted?.find((each) => each.party === party);
  if (party !== undefined && !last)
    throw new Refusal(
      `party: no party ${party} has been started at a peer. Those here share the run's folder.`,
      "not-found",
    );
  const latest = run?.attempts.at(-1);
  const ranHereSince = party === undefined && latest && hasSentHere(latest);
  return ranHereSince ? undefined : last;
}

export async function listAtPeer(
  context: Context,
  { peer, name }: RemoteFolder,
  query: { cursor?: string; limit?: number },
): Promise<OutputPage> {
  const executor = await PeerExecutor.open(context, peer);
  const { entries, cursor } = await executor.read((address) =>
    callPeer(context, address, "listHostedOutputs", { params: { key: name }, query }),
  );
  return { entries, cursor };
}

export async function readAtPeer(
  context: Context,
  { peer, name }: RemoteFolder,
  query: { path: string; offset: number },
): Promise<OutputPiece> {
  const executor = await PeerExecutor.open(context, peer);
  return executor.read((address) => callPeer(context, address, "readHostedOutput", { params: { key: name }, query }));
}

/** A page of the next run of a set that has its folder at a peer. The cursor is `AT_PEERS/POSITIONS/ITS OWN`. */
export async function listMembersAtPeers(
  context: Context,
  set: RunSet,
  cursor: string,
  limit: number,
): Promise<OutputPage> {
  const [, positions = "", ...inner] = cursor.split("/");
  const from = positions ? positions.split(".").map(Number) : undefined;
  if (from?.some((position) => !Number.isInteger(position) || position < 0))
    throw new Refusal("cursor: this is not one of a page");
  let page: OutputPage | undefined;
  for await (const { run } of runsOf(context, set, { from })) {
    const folder = remoteFolderOf(run);
    if (!folder) continue;
    const own = `${AT_PEERS}/${run.path.join(".")}`;
    if (page) return { ...page, cursor: own };
    const parts = outputPath(run.id.slice(set.id.length + 1)).split("/");
    const listed = await listAtPeer(context, folder, { cursor: inner.join("/") || undefined, limit }).catch(
      (error: unknown) => (error instanceof Refusal || error instanceof PeerTrouble ? error : Promise.reject(error)),
    );
    if (listed instanceof Error) {
      page = { entries: [], cursor: null, unavailable: [{ path: parts.join("/"), reason: listed.message }] };
      continue;
    }
    const { entries, cursor: next } = listed;
    const around =
      inner.length > 0 ? [] : parts.map((_, depth) => folderEntry(parts.slice(0, depth + 1), run.createdAt));
    const within = entries.map((entry) => ({ ...entry, path: [...parts, entry.path].join("/") }));
    page = { entries: [...around, ...within], cursor: next && `${own}/${next}` };
    if (next) return page;
  }
  return page ?? { entries: [], cursor: null };
}

function folderEntry(parts: string[], at: number): OutputEntry {
  return { path: parts.join("/"), kind: "folder", bytes: 0, modifiedAt: formatInstant(at), executable: false };
}

/** Where a path under a set's folder leads, if that is into the folder of a run at a peer. */
export async function memberAtPeer(
  context: Context,
  set: RunSet,
  path: string,
): Promise<{ folder: RemoteFolder; path: string } | undefined> {
  const parts = path.split("/");
  for (const depth of [1, 2].filter((each) => each < parts.length)) {
    const id = [set.id, ...parts.slice(0, depth)].join(".");
    const folder = RUN_ID.test(id) ? remoteFolderOf((await readEntry(context, id))?.value) : undefined;
    if (folder) return { folder, path: parts.slice(depth).join("/") };
  }
  return undefined;
}
