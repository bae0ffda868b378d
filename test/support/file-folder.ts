import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folders: string[] = [];

/** A temporary folder that lasts until the end of the current test file. */
export function fileFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "slotwise-file-"));
  folders.push(folder);
  return folder;
}

export function removeFileFolders(): void {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
}
