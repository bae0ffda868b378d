import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { ARCHIVE_NAME } from "../../shared/uploads/archive.ts";
import { invocation } from "../invocation.ts";
import { heldFolders } from "../spec/folders.ts";

/** Where a spec's relative paths start from. */
export interface Anchor {
  folder: string;
  /** Whether jobs run on this machine. Elsewhere `cwd` and `logDir` are not its folders, and stay as typed. */
  hostProcesses: boolean;
}

/** A field's value with its paths made absolute, since the scheduler does not share the caller's folder. */
export function anchorField(field: string, value: unknown, { folder, hostProcesses }: Anchor): unknown {
  if (field === "secrets" && typeof value === "object" && value !== null && !Array.isArray(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, reference]) => [name, anchorSecret(reference, folder)]),
    );
  }
  if (typeof value !== "string" || value === "") return value;
  const held = heldFolders();
  if (held && field === "upload" && !ARCHIVE_NAME.test(value)) return held.standIn(folder, absolute(value, folder));
  if (!hostProcesses || (field !== "cwd" && field !== "logDir") || value.startsWith("s3://")) return value;
  const mayLieInUpload = field === "cwd" && !/^(\/|~\/|~$)/.test(value);
  return held && mayLieInUpload ? held.standIn(folder, value) : absolute(value, folder);
}

function anchorSecret(reference: unknown, folder: string): unknown {
  const path = typeof reference === "string" ? /^file:(.+)$/.exec(reference)?.[1] : undefined;
  return path === undefined ? reference : `file:${absolute(path, folder)}`;
}

function absolute(path: string, folder: string): string {
  return /^~(\/|$)/.test(path) ? join(invocation().env.HOME || homedir(), path.slice(1)) : resolve(folder, path);
}
