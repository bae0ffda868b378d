import { statSync } from "node:fs";
import { messageOf } from "../../shared/contract/errors.ts";
import { counted } from "../../shared/contract/units.ts";
import { withDatabase } from "./database.ts";
import { type Head, readHead } from "./head.ts";
import { Rows } from "./rows.ts";
import { Damage, isRefusedBySystem } from "./trouble.ts";

/** Reads a whole database and changes nothing. Throws `Damage` unless it is whole, and has all that `witness` saw. */
export function verify(file: string, witness?: Head): { head: Head; items: number } {
  checkPresent(file);
  const log = `${file}-wal`;
  const hasLog = (statSync(log, { throwIfNoEntry: false })?.size ?? 0) > 0;
  return blaming(file, () =>
    withDatabase(file, "ro", (database) => {
      const rows = new Rows(database);
      const head = readHead(rows);
      if (!head) throw new Damage(file, "it has no head item");
      if (witness && head.lineage !== witness.lineage) throw new Damage(file, "it is the store of another home folder");
      if (witness && head.commits < witness.commits) {
        const lost = `the store lacks its last ${counted(witness.commits - head.commits, "commit")}`;
        throw new Damage(log, hasLog ? lost : `it is missing or empty, or ${file} is an older copy, and ${lost}`);
      }
      const sql = "SELECT CAST(integrity_check AS BLOB) AS value FROM pragma_integrity_check(1, 'store')";
      const verdict = String(database.value(sql));
      if (verdict !== "ok") throw new Damage(file, verdict.split("\n").at(-1) ?? verdict);
      return { head, items: rows.count() - 1 };
    }),
  );
}

/** SQLite would take an empty file for a new database, and delete the log beside it. */
export function checkPresent(file: string): void {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (!size) throw new Damage(file, size === 0 ? "it is empty" : "it is missing");
}

/** Whatever goes wrong in reading a file is damage to it, unless the system is the cause. */
export function blaming<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Damage || isRefusedBySystem(error) ? error : new Damage(file, messageOf(error));
  }
}
