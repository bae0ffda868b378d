import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Damage } from "../trouble.ts";
import { blaming, checkPresent } from "../verify.ts";
import { Reader } from "./bytes.ts";
import { type Entry, entriesInLog, entriesInTable, recordsIn } from "./files.ts";

// LevelDB's own library would not do: opening a folder rewrites it, skips damaged records, and without CURRENT empties it.

const TAG = { comparator: 1, log: 2, compactPointer: 5, deletedTable: 6, newTable: 7 };

/** Every key that has a value, once all of the folder has passed its checksums. It changes nothing. */
export function* readLevelDb(folder: string): Generator<[key: string, value: string]> {
  const files = liveFiles(folder);
  // Two passes, so that only the keys are in memory.
  const newest = new Map<string, number>();
  for (const file of files) {
    for (const { key, sequence } of entriesOf(file)) newest.set(key, Math.max(sequence, newest.get(key) ?? 0));
  }
  for (const file of files) {
    for (const { key, sequence, value } of entriesOf(file)) {
      if (newest.get(key) === sequence && newest.delete(key) && value) yield [key, value.toString()];
    }
  }
}

function entriesOf(file: string): Entry[] {
  return blaming(file, () => [...(file.endsWith(".log") ? entriesInLog : entriesInTable)(readFileSync(file))]);
}

function liveFiles(folder: string): string[] {
  const current = join(folder, "CURRENT");
  checkPresent(current);
  const name = /^(MANIFEST-\d+)\n$/.exec(readFileSync(current, "latin1"))?.[1];
  if (!name) throw new Damage(current, "it names no manifest");
  const manifest = join(folder, name);
  if (!existsSync(manifest)) throw new Damage(manifest, `it is missing, though ${current} names it`);
  checkPresent(manifest);
  const { log, tables } = blaming(manifest, () => readManifest(readFileSync(manifest)));
  const numbered = (number: number, ending: string) => join(folder, `${String(number).padStart(6, "0")}.${ending}`);
  const needed = [...tables.map((table) => numbered(table, "ldb")), numbered(log, "log")];
  // Format 1 wrote at every start, so not even the log can be empty.
  for (const file of needed) checkPresent(file);
  const later = readdirSync(folder).filter((file) => /^\d+\.log$/.test(file) && Number.parseInt(file, 10) > log);
  return [...needed, ...later.map((file) => join(folder, file))];
}

function readManifest(file: Buffer): { log: number; tables: number[] } {
  const tables = new Map<string, number>();
  let log = 0;
  for (const record of recordsIn(file)) {
    for (const edit = new Reader(record); !edit.isDone; ) {
      const tag = edit.varint();
      if (tag === TAG.comparator) {
        edit.sized();
        continue;
      }
      const number = edit.varint();
      if (tag === TAG.log) log = number;
      if (tag === TAG.compactPointer) edit.sized();
      if (tag === TAG.deletedTable) tables.delete(`${number}/${edit.varint()}`);
      if (tag === TAG.newTable) {
        const [table] = [edit.varint(), edit.varint(), edit.sized(), edit.sized()];
        tables.set(`${number}/${table}`, table);
      }
    }
  }
  if (log === 0) throw new Error("it names no log");
  return { log, tables: [...tables.values()] };
}
