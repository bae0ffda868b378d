import { isUtf8 } from "node:buffer";
import { lstat, readdir, readlink, realpath } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import pMap from "p-map";
import type { OutputEntry, OutputPage } from "../../shared/contract/api/output-routes.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { unlessGone } from "./file-errors.ts";

/** Each look at a file is a round trip to EFS. */
const LOOKS_AT_ONCE = 32;

interface Found {
  path: string;
  isNamed: boolean;
}

/** A page of what is under `folder`, which jobs know as `known`. The cursor is the last path given. */
export async function listFolder(
  folder: string,
  known: string,
  { cursor, limit }: { cursor?: string; limit: number },
): Promise<OutputPage | null> {
  const real = await unlessGone(realpath(folder));
  if (real === undefined) return null;
  if (real !== folder) throw new Refusal(`${known} was replaced by a link, and links are not followed`, "conflict");
  const found: Found[] = [];
  for await (const each of walk(folder, "", cursor?.split("/") ?? [])) if (found.push(each) > limit) break;
  const page = found.slice(0, limit);
  const entries = await pMap(page, (each) => unlessGone(describe(folder, known, each)), { concurrency: LOOKS_AT_ONCE });
  return {
    entries: entries.filter((entry) => entry !== undefined),
    cursor: found.length > limit ? (page.at(-1)?.path ?? null) : null,
  };
}

/** Depth first and by name, leaving out all up to the path whose parts are `after`. */
async function* walk(root: string, prefix: string, [last, ...deeper]: string[]): AsyncGenerator<Found> {
  const listed = await unlessGone(readdir(join(root, prefix), { withFileTypes: true, encoding: "buffer" }));
  const entries = (listed ?? [])
    .map((entry) => ({ name: entry.name.toString(), isNamed: isUtf8(entry.name), isFolder: entry.isDirectory() }))
    .filter(({ name }) => last === undefined || name >= last)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const { name, isNamed, isFolder } of entries) {
    if (name !== last) yield { path: prefix + name, isNamed };
    if (isFolder && isNamed) yield* walk(root, `${prefix}${name}/`, name === last ? deeper : []);
  }
}

async function describe(folder: string, known: string, { path, isNamed }: Found): Promise<OutputEntry> {
  const plain = { path, bytes: 0, executable: false };
  if (!isNamed) return { ...plain, kind: "other", modifiedAt: new Date(0).toISOString() };
  const stats = await lstat(join(folder, path));
  const entry = { ...plain, modifiedAt: stats.mtime.toISOString() };
  if (stats.isFile()) return { ...entry, kind: "file", bytes: stats.size, executable: (stats.mode & 0o100) !== 0 };
  if (!stats.isSymbolicLink()) return { ...entry, kind: stats.isDirectory() ? "folder" : "other" };
  const target = await readlink(join(folder, path));
  // As in `ln -s "$SLOTWISE_OUTPUT_DIR/step-9" latest`, which should work in a copy too.
  const isInside = `${target}/`.startsWith(`${known}/`);
  return { ...entry, kind: "link", target: isInside ? relative(dirname(join(known, path)), target) || "." : target };
}
