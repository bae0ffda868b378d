import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { markedEncoding } from "../../shared/rules/encoding.ts";

/** The patterns of one ignore file, and the path from its folder to the one being listed. */
interface Level {
  patterns: Ignore;
  prefix: string;
}

/** What git would ignore within one folder. The nearest file comes first, and wins. */
export type IgnoreRules = Level[];

/** The rules in the folder to upload. Within a repository, those of the folders above it count too. */
export function rulesAt(folder: string): IgnoreRules {
  const names: string[] = [];
  let top = folder;
  while (!existsSync(join(top, ".git"))) {
    if (top === dirname(top)) return levelOf(join(folder, ".gitignore"));
    names.unshift(basename(top));
    top = dirname(top);
  }
  let rules = rulesOfRepository(top);
  for (const name of names) {
    rules = rulesWithin(rules, top, name);
    top = join(top, name);
  }
  return rules;
}

/** The rules in `parent`'s folder `name`, given those in `parent`. */
export function rulesWithin(rules: IgnoreRules, parent: string, name: string): IgnoreRules {
  if (existsSync(join(parent, name, ".git"))) return rulesOfRepository(join(parent, name));
  const inherited = rules.map(({ patterns, prefix: above }) => {
    const prefix = `${above}${name}/`;
    if (!patterns.ignores(prefix)) return { patterns, prefix };
    // This file's verdict on the folder was overruled, but the library would still pass it on to all that is inside.
    const sameDepth = prefix.replace(/[^/]+/g, "*");
    return { patterns: newPatterns().add(patterns).add(`!/${sameDepth}`), prefix };
  });
  return [...levelOf(join(parent, name, ".gitignore")), ...inherited];
}

export function isIgnored(rules: IgnoreRules, name: string, isFolder: boolean): boolean {
  if (name === ".git") return true;
  for (const { patterns, prefix } of rules) {
    const { ignored, unignored } = patterns.test(prefix + name + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

function rulesOfRepository(top: string): IgnoreRules {
  return [...levelOf(join(top, ".gitignore")), ...levelOf(join(top, ".git/info/exclude"))];
}

function newPatterns(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}

/** Like git, this does not follow a link. Unlike git, it reads UTF-16 rather than send what was meant to stay. */
function levelOf(file: string): Level[] {
  if (!existsSync(file) || !lstatSync(file).isFile()) return [];
  const bytes = readFileSync(file);
  return [{ patterns: newPatterns().add(new TextDecoder(markedEncoding(bytes)).decode(bytes)), prefix: "" }];
}
