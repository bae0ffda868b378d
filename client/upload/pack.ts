import { createHash, randomUUID } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync, type Stats } from "node:fs";
import { type FileHandle, open, realpath, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Header } from "tar/header";
import { Pax } from "tar/pax";
import { Refusal } from "../../shared/contract/errors.ts";
import { archiveBytes, BLOCK_BYTES, changed, checkArchiveSize, type Entry, listFolder } from "./listing.ts";

export interface Archive {
  sha256: string;
  bytes: number;
  files: number;
  /** A temporary file without a name, which goes when it is closed or the process ends. */
  file: FileHandle;
}

export interface PackOptions {
  /** Files and folders to leave out. */
  except?: string[];
  onProgress?(bytes: number, total: number): void;
}

const CHUNK_BYTES = 1024 * 1024;

/** Packs a folder so that only names, contents, links' targets and the executable bit decide the archive's name. */
export async function packFolder(folder: string, { except = [], onProgress }: PackOptions = {}): Promise<Archive> {
  const root = await realpath(folder).catch((error) => {
    throw isGone(error) ? new Refusal("there is no such folder") : error;
  });
  if (!(await stat(root)).isDirectory()) throw new Refusal("it is not a folder");
  const entries = await listFolder(root, await Promise.all(except.map((path) => realpath(path).catch(() => path))));
  const total = archiveBytes(entries);

  const path = join(tmpdir(), `slotwise-${randomUUID()}.tar`);
  const file = await open(path, "wx+", 0o600);
  try {
    await rm(path);
    const hash = createHash("sha256");
    let bytes = 0;
    for (const chunk of inChunks(tarOf(root, entries))) {
      hash.update(chunk);
      await file.appendFile(chunk);
      bytes += chunk.length;
      onProgress?.(Math.min(bytes, total), total);
    }
    checkArchiveSize(entries, bytes);
    const files = entries.filter(({ stats }) => !stats.isDirectory()).length;
    return { sha256: hash.digest("hex"), bytes, files, file };
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** Reads synchronously, which is several times quicker for small files. The event loop gets a turn with each chunk. */
function* tarOf(root: string, entries: Entry[]): Iterable<Buffer> {
  for (const entry of entries) {
    const source = join(root, entry.path);
    try {
      yield* headersOf(entry, entry.stats.isSymbolicLink() ? readlinkSync(source) : undefined);
      if (entry.stats.isFile()) yield* contentOf(source, entry);
    } catch (error) {
      throw isGone(error) ? changed(entry.path) : error;
    }
  }
  yield Buffer.alloc(2 * BLOCK_BYTES);
}

function headersOf({ path, stats }: Entry, linkpath: string | undefined): Buffer[] {
  const type = stats.isFile() ? "File" : stats.isDirectory() ? "Directory" : "SymbolicLink";
  const mode = stats.isFile() && !(stats.mode & constants.S_IXUSR) ? 0o644 : 0o755;
  const size = stats.isFile() ? stats.size : 0;
  const block = Buffer.alloc(BLOCK_BYTES);
  const needsPax = new Header({ path, linkpath, type, mode, size, uid: 0, gid: 0, mtime: new Date(0) }).encode(block);
  return needsPax ? [new Pax({ path, linkpath }).encode(), block] : [block];
}

/** The file has to be the one that was listed, before and after it is read, whatever took its place meanwhile. */
function* contentOf(source: string, { path, stats }: Entry): Iterable<Buffer> {
  const file = openSync(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!isSame(stats, fstatSync(file))) throw changed(path);
    for (let left = stats.size; left > 0; ) {
      const buffer = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      const bytesRead = readSync(file, buffer);
      if (bytesRead === 0) throw changed(path);
      left -= bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
    if (!isSame(stats, fstatSync(file))) throw changed(path);
    yield Buffer.alloc((BLOCK_BYTES - (stats.size % BLOCK_BYTES)) % BLOCK_BYTES);
  } finally {
    closeSync(file);
  }
}

/** Joins small pieces, so that a small file does not cost three writes. */
function* inChunks(pieces: Iterable<Buffer>): Iterable<Buffer> {
  const held: Buffer[] = [];
  let bytes = 0;
  for (const piece of pieces) {
    held.push(piece);
    bytes += piece.length;
    if (bytes < CHUNK_BYTES) continue;
    yield Buffer.concat(held.splice(0));
    bytes = 0;
  }
  yield Buffer.concat(held);
}

function isSame(a: Stats, b: Stats): boolean {
  return a.ino === b.ino && a.size === b.size && a.mtimeMs === b.mtimeMs && a.ctimeMs === b.ctimeMs;
}

function isGone(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP"].includes((error as NodeJS.ErrnoException).code ?? "");
}
