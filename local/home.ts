import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../shared/contract/errors.ts";
import { makeFolder } from "./make-folder.ts";
import { codeOf } from "./service-error.ts";
import { openTables, type Tables } from "./tables/tables.ts";

/** The layout of the home folder and its files that this release writes, and the newest that it reads. */
export const HOME_FORMAT = 2;

export interface ServerFile {
  url: string;
  token: string;
  pid: number;
}

/** Makes the home folder if need be, and opens its tables. Their lock, which dies with the process, is the folder's. */
export async function openHome(home: string): Promise<Tables> {
  try {
    makeFolder(home, 0o700);
    const format = checkFormat(home);
    mkdirSync(join(home, "tables"), { recursive: true, mode: 0o700 });
    const tables = await openTables(join(home, "tables"));
    // Only under the lock. From now on the tables hold items that an earlier release would refuse one by one.
    if (format < HOME_FORMAT) writePrivate(join(home, "format.json"), { format: HOME_FORMAT });
    return tables;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const cause = (error as Error).cause ?? error;
    if (codeOf(cause) !== "LEVEL_LOCKED") {
      const full = /no space|quota/i.test(messageOf(cause));
      throw new Refusal(`cannot use the home folder ${home}: ${full ? "the disk is full" : messageOf(cause)}.`);
    }
    const other = readJson<ServerFile>(join(home, "server.json"));
    const who = other ? ` (pid ${other.pid}, ${other.url})` : "";
    const advice = "Stop it with `slotwise stop`, or set SLOTWISE_HOME to another folder.";
    throw new Refusal(`a scheduler is already running in ${home}${who}. ${advice}`, "conflict");
  }
}

export function writeServerFile(home: string, server: ServerFile): void {
  writePrivate(join(home, "server.json"), { ...server, format: HOME_FORMAT });
}

/** Leaves a successor's file alone. */
export function removeServerFile(home: string, token: string): void {
  const file = join(home, "server.json");
  if (readJson<ServerFile>(file)?.token === token) rmSync(file, { force: true });
}

function checkFormat(home: string): number {
  const file = join(home, "format.json");
  if (!existsSync(file)) {
    // A folder that holds other things may be shared, so it keeps its mode. What goes into it is private anyway.
    if (readdirSync(home).every((name) => name === "serve.log")) chmodSync(home, 0o700);
    writePrivate(file, { format: HOME_FORMAT });
  }
  const format = readJson<{ format?: unknown }>(file)?.format;
  if (typeof format !== "number") throw new Refusal(`${file} is damaged: it should hold {"format":${HOME_FORMAT}}.`);
  if (format > HOME_FORMAT) {
    throw new Refusal(`${home} has format ${format}, and this release reads up to ${HOME_FORMAT}. Upgrade Slotwise.`);
  }
  return format;
}

function writePrivate(file: string, content: object): void {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, `${JSON.stringify(content)}\n`, { mode: 0o600 });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

function readJson<T>(file: string): T | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}
