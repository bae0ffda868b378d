import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { codeOf } from "../service-error.ts";
import type { Rows } from "./rows.ts";

/**
 * How far a store has got. It is an item of the store, and again a file outside it, the witness. SQLite takes a damaged
 * or missing log for one that ends early, so only the witness shows that commits are gone. It also outlives a restore.
 */
export interface Head {
  /** Random, and the same in a store and its backups. */
  lineage: string;
  commits: number;
  /** The last number that each counter has given. */
  drawn: Record<string, number>;
}

const KEY = { pk: "head", sk: "head" };

/** The witness is overwritten in place, and a disk writes one sector whole or not at all. */
const SECTOR = 512;

export function readHead(rows: Rows): Head | undefined {
  const item = rows.get("home", KEY);
  return item && JSON.parse(item.data);
}

export function writeHead(rows: Rows, head: Head): void {
  rows.putValue("home", KEY, head);
}

export function witnessText(head: Head): string {
  return `${JSON.stringify({ head, checksum: crc32(JSON.stringify(head)) }).padEnd(SECTOR - 1)}\n`;
}

/** Undefined if it is missing or damaged. */
export function readWitness(file: string): Head | undefined {
  try {
    const text = readFileSync(file, "utf8");
    const head: Head | undefined = JSON.parse(text)?.head;
    return head && witnessText(head) === text ? head : undefined;
  } catch (error) {
    if (error instanceof SyntaxError || codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function highestDrawn(...all: Head["drawn"][]): Head["drawn"] {
  const highest: Head["drawn"] = {};
  for (const [name, last] of all.flatMap(Object.entries<number>)) highest[name] = Math.max(highest[name] ?? 0, last);
  return highest;
}
