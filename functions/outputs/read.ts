import { constants } from "node:fs";
import { type FileHandle, open, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { OutputPiece } from "../../shared/contract/api/output-routes.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { quote, Refusal } from "../../shared/contract/errors.ts";
import { unlessGone } from "./file-errors.ts";

/** Opening a pipe would otherwise wait for a writer. */
const FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** A job's link could lead to this process's own files, and so to its credentials. None is followed. */
export async function readPiece(folder: string, path: string, offset: number): Promise<OutputPiece> {
  const wanted = join(folder, path);
  const isDirect = (await unlessGone(realpath(wanted))) === wanted;
  const missing = new Refusal(
    `there is no file ${quote(path)} in the output folder. Links are not followed.`,
    "not-found",
  );
  const file = isDirect && (await unlessGone(open(wanted, FLAGS)));
  if (!file) throw missing;
  try {
    const before = await file.stat();
    if (!before.isFile() || !(await isStillAt(file, wanted))) throw missing;
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(bounds.outputPieceBytes, before.size - offset)));
    const { bytesRead } = await file.read(buffer, 0, buffer.length, offset);
    return {
      data: buffer.toString("base64", 0, bytesRead),
      bytes: before.size,
      modifiedAt: before.mtime.toISOString(),
      version: `${before.ino}-${before.size}-${before.mtimeMs}`,
    };
  } finally {
    await file.close();
  }
}

/** A folder on the way may have become a link just before the file was opened. Only Linux can tell. */
async function isStillAt(file: FileHandle, path: string): Promise<boolean> {
  return process.platform !== "linux" || (await unlessGone(realpath(`/proc/self/fd/${file.fd}`))) === path;
}
