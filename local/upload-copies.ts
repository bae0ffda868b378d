import { existsSync } from "node:fs";
import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { JobDetail } from "@aws-sdk/client-batch";
import { messageOf } from "../shared/contract/errors.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { codeOf } from "./service-error.ts";

/** Gives a function that removes the copies of archives whose jobs have ended. It never rejects. */
export function copySweeper(folder: string, liveJobs: () => JobDetail[], log: Log): () => Promise<void> {
  const warn = (error: unknown): void => {
    if (codeOf(error) !== "ENOENT") log.warn(`cannot remove a job's copy of its upload: ${messageOf(error)}`);
  };
  async function sweep(): Promise<void> {
    // This follows every job, and most homes have had no upload.
    if (!existsSync(folder)) return;
    // Listed first, so that a job which starts meanwhile cannot be taken for an ended one.
    const copies = await readdir(folder);
    const live = new Set(copies.length > 0 ? liveJobs().map(({ jobId }) => jobId) : []);
    for (const copy of copies) if (!live.has(copy.split(".", 1)[0])) await remove(join(folder, copy)).catch(warn);
  }
  let last = Promise.resolve();
  return () => {
    last = last.then(sweep).catch(warn);
    return last;
  };
}

async function remove(copy: string): Promise<void> {
  try {
    await rm(copy, { recursive: true, force: true });
  } catch {
    // A job may leave read-only folders, as Go and Bazel do.
    await unlock(copy);
    await rm(copy, { recursive: true, force: true });
  }
}

async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
  }
}
