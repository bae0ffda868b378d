import { closeSync, existsSync, openSync, readSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../../shared/contract/errors.ts";
import { renameDurably, syncPath } from "../durable.ts";
import { checkFormat } from "../home-format.ts";
import { withDatabase } from "./database.ts";
import { readWitness } from "./head.ts";
import { layoutOf } from "./layout.ts";
import { causeOf, Damage } from "./trouble.ts";
import { blaming, checkPresent, verify } from "./verify.ts";

const SQLITE_MAGIC = "SQLite format 3\0";

/** Writes a verified snapshot of the store. It takes no lock, so a scheduler may be running. */
export function backUp(home: string, file: string): { items: number; bytes: number } {
  const { database, witness, levelDb, store } = layoutOf(home);
  const format = checkFormat(home);
  if (!existsSync(store) && existsSync(levelDb)) {
    throw new Refusal(`${home} has format 1. Start \`slotwise serve\` once to migrate it, or copy the folder.`);
  }
  if (!existsSync(store) && !format)
    throw new Refusal(`no scheduler has used ${home}, so there is nothing to back up.`);
  if (!existsSync(dirname(file))) throw new Refusal(`cannot write ${file}: there is no folder ${dirname(file)}.`);
  const draft = `${file}.${process.pid}.new`;
  try {
    checkPresent(database);
    if (realpathSync(dirname(file)) === realpathSync(store)) throw new Refusal(`${file} is in the store itself.`);
    if (existsSync(file) && statSync(file).size > 0 && !isDatabase(file)) {
      throw new Refusal(`${file} exists and is not a backup. Name another file.`);
    }
    // First, since a running scheduler moves on.
    const seen = readWitness(witness);
    writeFileSync(draft, "", { mode: 0o600 });
    blaming(database, () => withDatabase(database, "ro", (source) => source.copyTo(draft)));
    const { items } = verify(draft, seen);
    syncPath(draft);
    renameDurably(draft, file);
    return { items, bytes: statSync(file).size };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const cause = error instanceof Damage ? error.message.replaceAll(draft, database) : causeOf(error);
    throw new Refusal(`no backup was written to ${file}: ${cause}.`);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}

export function isDatabase(file: string): boolean {
  if (!statSync(file).isFile()) return false;
  const start = Buffer.alloc(SQLITE_MAGIC.length);
  const descriptor = openSync(file, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString("latin1") === SQLITE_MAGIC;
}
