import { ARCHIVE_NAME } from "../../shared/contract/archive.ts";
import { isMap } from "../../shared/rules/spec/merge.ts";
import { typedPath } from "../absolute-path.ts";
import type { Folders } from "../spec/folders.ts";

/** What becomes of the paths in a spec. */
export interface PathOptions {
  /** Whether jobs run on this machine. Elsewhere `cwd`, `logDir` and secrets are not its files, and stay as typed. */
  hostProcesses?: boolean;
  /** Gives stand-ins for the folders that can be settled only once the spec is whole. */
  folders?: Folders;
}

export interface Anchor extends PathOptions {
  /** Where relative paths start from. */
  folder: string;
}

/** A field's value with its paths made absolute, since the scheduler does not share the caller's folder. */
export function anchorField(field: string, value: unknown, { folder, hostProcesses, folders }: Anchor): unknown {
  if (field === "secrets" && hostProcesses !== false && isMap(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, reference]) => [name, anchorSecret(reference, folder)]),
    );
  }
  if (typeof value !== "string" || value === "") return value;
  if (field === "caFile" || (field === "tokenFile" && hostProcesses)) return typedPath(value, folder);
  if (folders && field === "upload" && !ARCHIVE_NAME.test(value))
    return folders.standIn(folder, typedPath(value, folder));
  if (!hostProcesses || (field !== "cwd" && field !== "logDir") || value.startsWith("s3://")) return value;
  const mayLieElsewhere = field === "cwd" && !value.startsWith("/");
  return folders && mayLieElsewhere ? folders.standIn(folder, value) : typedPath(value, folder);
}

function anchorSecret(reference: unknown, folder: string): unknown {
  const path = typeof reference === "string" ? /^file:(.+)$/.exec(reference)?.[1] : undefined;
  return path === undefined ? reference : `file:${typedPath(path, folder)}`;
}
