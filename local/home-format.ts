import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../shared/contract/errors.ts";
import { replaceDurably } from "./durable.ts";

/** The layout of the home folder and its files that this release writes, and the newest that it reads. */
export const HOME_FORMAT = 2;

/** The folder's format, if it has been used. Refuses one that this release cannot read. */
export function checkFormat(home: string): number | undefined {
  const file = join(home, "format.json");
  if (!existsSync(file)) return undefined;
  const format = readJson<{ format?: unknown }>(file)?.format;
  if (typeof format !== "number") throw new Refusal(`${file} is damaged: it should hold {"format":${HOME_FORMAT}}.`);
  if (format > HOME_FORMAT) {
    throw new Refusal(`${home} has format ${format}, and this release reads up to ${HOME_FORMAT}. Upgrade Slotwise.`);
  }
  return format;
}

/** From here on, an earlier release refuses the folder. */
export function markFormat(home: string): void {
  if (checkFormat(home) === HOME_FORMAT) return;
  replaceDurably(join(home, "format.json"), `${JSON.stringify({ format: HOME_FORMAT })}\n`);
}

export function readJson<T>(file: string): T | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}
