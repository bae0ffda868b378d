import { lstat, mkdir, open } from "node:fs/promises";
import { resolve } from "node:path";
import pMap from "p-map";
import type { OutputEntry, OutputPiece } from "../../shared/contract/api/output-routes.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import { SlotwiseError } from "../errors.ts";
import { makeLink, makeRealFolder, placeFor, replace } from "./target.ts";

export interface DownloadProgress {
  bytes: number;
  total: number;
}

export interface DownloadOptions {
  /** The folder that a fresh rerun set aside before this attempt, in place of the present one. */
  beforeAttempt?: number;
  /** A party at a peer, whose folder is there. */
  party?: string;
  onProgress?(progress: DownloadProgress): void;
}

export interface Download {
  /** Absolute. It is not made if there are no outputs. */
  folder: string;
  /** The files that were copied, and their size. */
  files: number;
  bytes: number;
  /** Files that were there already, with the same size and time. */
  unchanged: number;
  /** What is never copied, such as a pipe or a link that leads outside. */
  skipped: { path: string; reason: string }[];
  /** Files and folders that are missing from the copy. */
  failed: { path: string; reason: string }[];
}

type Read = (path: string, offset: number) => Promise<OutputPiece>;

/** On AWS each takes two Lambdas, and a new account may run only ten. */
const REQUESTS_AT_ONCE = 3;
const PIECE = bounds.outputPieceBytes;

/** What concerns one name. Anything else, such as a full disk, ends the whole copy. */
const NAME_FAULTS = ["EISDIR", "ENOTEMPTY", "ENAMETOOLONG", "EINVAL", "EILSEQ", "EPERM", "EACCES"];

export async function copyOutputs(
  entries: OutputEntry[],
  read: Read,
  target: string,
  onProgress: DownloadOptions["onProgress"],
): Promise<Download> {
  const folder = resolve(target);
  const download: Download = { folder, files: 0, bytes: 0, unchanged: 0, skipped: [], failed: [] };
  if (entries.length === 0) return download;
  await mkdir(folder, { recursive: true }).catch((cause) => {
    throw new SlotwiseError(`cannot copy into ${folder}: ${messageOf(cause)}`, "refused", { cause });
  });

  const ofKind = (kind: OutputEntry["kind"]): OutputEntry[] => entries.filter((entry) => entry.kind === kind);
  const noting = (list: Download["failed"], path: string, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) =>
      concernsOneName(error) ? list.push({ path, reason: messageOf(error) }) : Promise.reject(error),
    );

  const files = ofKind("file");
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  let done = 0;
  const advance = (bytes: number): void => {
    done += bytes;
    onProgress?.({ bytes: Math.min(done, total), total });
  };
  const copy = async (entry: OutputEntry): Promise<void> => {
    const place = await placeFor(folder, entry.path);
    if (await isThere(place, entry)) {
      download.unchanged++;
      return advance(entry.bytes);
    }
    const bytes = await copyFile(entry, place, read, advance);
    download.bytes += bytes;
    download.files++;
  };

  for (const { path } of ofKind("folder"))
    await noting(download.failed, path, placeFor(folder, path).then(makeRealFolder));
  const tryCopy = (entry: OutputEntry) => noting(download.failed, entry.path, copy(entry));
  const small = files.filter(({ bytes }) => bytes <= PIECE);
  await pMap(small, tryCopy, { concurrency: REQUESTS_AT_ONCE });
  for (const large of files.filter(({ bytes }) => bytes > PIECE)) await tryCopy(large);
  // Last and one by one, so that no folder becomes a link between its check and its use.
  for (const { path, target = "" } of ofKind("link"))
    await noting(download.skipped, path, makeLink(folder, path, target));
  for (const { path } of ofKind("other"))
    download.skipped.push({ path, reason: "it is not a plain file with a UTF-8 name" });
  return download;
}

function concernsOneName(error: unknown): boolean {
  if (error instanceof SlotwiseError) return error.status === 404 || error.status === 409;
  return error instanceof Refusal || NAME_FAULTS.includes((error as NodeJS.ErrnoException).code ?? "");
}

async function isThere(place: string, { bytes, modifiedAt }: OutputEntry): Promise<boolean> {
  const stats = await lstat(place).catch(() => undefined);
  return stats?.isFile() === true && stats.size === bytes && stats.mtime.toISOString() === modifiedAt;
}

/** One by one, since the size may be only a peer's word. */
function* offsetsIn(bytes: number): Generator<number> {
  for (let offset = 0; offset < bytes; offset += PIECE) yield offset;
}

/** Gives its size, which may no longer be the listed one. */
async function copyFile(
  { path, executable }: OutputEntry,
  place: string,
  read: Read,
  advance: (bytes: number) => void,
): Promise<number> {
  const first = await read(path, 0);
  await replace(place, async (draft) => {
    const file = await open(draft, "wx", executable ? 0o777 : 0o666);
    const savePiece = async (offset: number): Promise<void> => {
      const piece = offset === 0 ? first : await read(path, offset);
      const data = Buffer.from(piece.data, "base64");
      if (piece.version !== first.version || data.length !== Math.min(PIECE, first.bytes - offset))
        throw new Refusal("it changed while it was copied");
      // A disk that fills up takes a part, and fails only the next write.
      for (let at = 0; at < data.length; )
        at += (await file.write(data, at, data.length - at, offset + at)).bytesWritten;
      advance(data.length);
    };
    try {
      await pMap(offsetsIn(first.bytes), savePiece, { concurrency: REQUESTS_AT_ONCE });
      await file.utimes(new Date(), new Date(first.modifiedAt));
    } finally {
      await file.close();
    }
  });
  return first.bytes;
}
