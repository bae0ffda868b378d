import { lstatSync, type Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { bounds } from "../../shared/contract/bounds.ts";
import { quote, Refusal } from "../../shared/contract/errors.ts";
import { counted, formatBytes } from "../../shared/contract/units.ts";
import { type IgnoreRules, isIgnored, rulesAt, rulesWithin } from "./ignore-rules.ts";

/** A file, folder or link. A folder's path ends in a slash. */
export interface Entry {
  path: string;
  stats: Stats;
}

export const BLOCK_BYTES = 512;
const PARTS_NAMED = 5;

/** What goes into the archive of a folder, in a fixed order. `root` and `except` are real paths. */
export async function listFolder(
  root: string,
  except: string[] = [],
  most: number = bounds.uploadEntries,
): Promise<Entry[]> {
  const entries: Entry[] = [];

  async function list(prefix: string, rules: IgnoreRules): Promise<void> {
    const folder = join(root, prefix);
    const found = await readdir(folder, { withFileTypes: true });
    for (const entry of found.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const [{ name }, isFolder] = [entry, entry.isDirectory()];
      if (!(isFolder || entry.isFile() || entry.isSymbolicLink())) continue;
      if (isIgnored(rules, name, isFolder) || except.includes(join(folder, name))) continue;
      const path = prefix + name + (isFolder ? "/" : "");
      const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
      if (!stats && name.includes("\ufffd")) throw new Refusal(`the name ${quote(path)} is not UTF-8. Rename it.`);
      if (stats?.isDirectory() !== isFolder) throw changed(path);
      if (entries.push({ path, stats }) > most) {
        const parts = largestParts(
          entries,
          () => 1,
          (count) => count.toLocaleString("en-US"),
        );
        throw tooLarge(`it has more than ${counted(most, "file")} and folders`, `So far, most are in ${parts}`);
      }
      if (isFolder) await list(path, rulesWithin(rules, folder, name));
    }
  }

  await list("", rulesAt(root));
  if (entries.every(({ stats }) => stats.isDirectory())) {
    throw new Refusal("it has no files, or a .gitignore in or above it leaves them all out");
  }
  checkArchiveSize(entries, archiveBytes(entries));
  return entries;
}

/** About what the entries take in an archive: long names add a little. */
export function archiveBytes(entries: Entry[]): number {
  return entries.reduce((sum, entry) => sum + bytesOf(entry), 0);
}

export function checkArchiveSize(entries: Entry[], bytes: number): void {
  if (bytes <= bounds.uploadBytes) return;
  throw tooLarge(
    `it takes ${formatBytes(bytes)}, over the size limit of ${formatBytes(bounds.uploadBytes)}`,
    `The largest parts are ${largestParts(entries, bytesOf, formatBytes)}`,
  );
}

export function changed(path: string): Refusal {
  return new Refusal(`${quote(path)} changed while it was packed. Try again, or add it to .gitignore.`);
}

function bytesOf({ stats }: Entry): number {
  return BLOCK_BYTES * (1 + (stats.isFile() ? Math.ceil(stats.size / BLOCK_BYTES) : 0));
}

function tooLarge(problem: string, parts: string): Refusal {
  return new Refusal(`${problem}. ${parts}. Add what the job does not need to .gitignore.`, "too-large");
}

/** The heaviest parts at the top, each narrowed down to the file or folder that makes up nearly all of it. */
function largestParts(entries: Entry[], weigh: (entry: Entry) => number, format: (weight: number) => string): string {
  const partsOf = (prefix: string): [string, number][] => {
    const weights = new Map<string, number>();
    for (const entry of entries.filter(({ path }) => path.startsWith(prefix) && path !== prefix)) {
      const part = entry.path.slice(0, entry.path.indexOf("/", prefix.length) + 1 || undefined);
      weights.set(part, (weights.get(part) ?? 0) + weigh(entry));
    }
    return [...weights].sort(([, a], [, b]) => b - a);
  };
  const describe = ([path, weight]: [string, number]): string => {
    const [inner] = path.endsWith("/") ? partsOf(path) : [];
    return inner && inner[1] > 0.9 * weight ? describe(inner) : `${quote(path)} (${format(weight)})`;
  };
  return partsOf("").slice(0, PARTS_NAMED).map(describe).join(", ");
}
