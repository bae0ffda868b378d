import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

// For the few files that are written outside the store's commits. These block until the disk has them.

/** For a folder, this makes the names in it last. */
export function syncPath(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function renameDurably(from: string, to: string): void {
  renameSync(from, to);
  for (const folder of new Set([dirname(to), dirname(from)])) syncPath(folder);
}

/** A power cut leaves the old file or the new one. Only its owner can read it. */
export function replaceDurably(file: string, text: string): void {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, text, { mode: 0o600 });
    syncPath(draft);
    renameDurably(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
