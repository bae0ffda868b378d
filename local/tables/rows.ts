import { crc32 } from "node:zlib";
import { FORMAT, type Item, type Key, type KeyRange, type TableName } from "../../shared/ports/store.ts";
import type { Database } from "./database.ts";
import { Damage } from "./trouble.ts";

/** `home` has what only local mode keeps. */
export type Section = TableName | "home";

export const SCHEMA = `CREATE TABLE store.items (
  section TEXT NOT NULL, pk TEXT NOT NULL, sk TEXT NOT NULL,
  format INTEGER NOT NULL, revision TEXT NOT NULL, checksum INTEGER NOT NULL, data TEXT NOT NULL,
  UNIQUE (section, pk, sk))`;

/** No JSON text holds this character. */
const SEPARATOR = "\x1e";

/**
 * Rows come as one blob. libsql's row iterators hold native memory until they are collected, and it aborts the process
 * on a text that is not UTF-8.
 */
function select(rest: string): string {
  const row = "json_array(id, section, pk, sk, format, revision, checksum) || char(30) || data";
  return `SELECT CAST(group_concat(${row}, char(30)) AS BLOB) AS value FROM (SELECT rowid AS id, * FROM items ${rest})`;
}

const AT_KEY = "WHERE section = ? AND pk = ? AND sk = ?";
const BETWEEN = "WHERE section = ? AND pk = ? AND sk >= ? AND sk < ?";
const GET = select(AT_KEY);
const FORWARD = select(`${BETWEEN} AND sk <> ? ORDER BY sk LIMIT ?`);
const BACKWARD = select(`${BETWEEN} AND sk <> ? ORDER BY sk DESC LIMIT ?`);
const SCAN = select("WHERE rowid > ? ORDER BY rowid LIMIT ?");
const PUT = `INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
  SET format = excluded.format, revision = excluded.revision, checksum = excluded.checksum, data = excluded.data`;

/** Sorts after the text of any key. */
const LAST = "\u{10ffff}".repeat(2);
const ROWS_PER_READ = 100;

/** The items of one database. SQLite does not notice a changed byte in a value, so each has a checksum. */
export class Rows {
  constructor(private readonly database: Database) {}

  get(section: Section, { pk, sk }: Key): Item | undefined {
    return this.read(GET, [section, pk, sk])[0]?.item;
  }

  revision(section: Section, { pk, sk }: Key): string | undefined {
    return this.database.value(`SELECT revision AS value FROM items ${AT_KEY}`, [section, pk, sk]) as
      | string
      | undefined;
  }

  put(section: Section, item: Item): void {
    const { key, format, revision, data } = item;
    this.database.run(PUT, [section, key.pk, key.sk, format, revision, checksumOf(section, item), data]);
  }

  /** For what is never written on a condition. */
  putValue(section: Section, key: Key, value: unknown): void {
    this.put(section, { key, format: FORMAT, revision: "", data: JSON.stringify(value) });
  }

  delete(section: Section, { pk, sk }: Key): void {
    this.database.run(`DELETE FROM items ${AT_KEY}`, [section, pk, sk]);
  }

  /** Reads as it is consumed. */
  *range(section: Section, pk: string, range: KeyRange = {}): Generator<Item> {
    const { prefix = "", reverse, limit = Number.POSITIVE_INFINITY } = range;
    let after = range.after ?? "";
    for (let left = limit; left > 0; left -= ROWS_PER_READ) {
      const [from, to] = reverse ? [prefix, after || prefix + LAST] : [after || prefix, prefix + LAST];
      const rows = this.read(reverse ? BACKWARD : FORWARD, [
        section,
        pk,
        from,
        to,
        after,
        Math.min(left, ROWS_PER_READ),
      ]);
      for (const { item } of rows) {
        after = item.key.sk;
        yield item;
      }
      if (rows.length < ROWS_PER_READ) return;
    }
  }

  /** Reads, and so checks, every item. */
  count(): number {
    for (let [count, last] = [0, 0]; ; ) {
      const rows = this.read(SCAN, [last, ROWS_PER_READ]);
      count += rows.length;
      if (rows.length < ROWS_PER_READ) return count;
      last = rows.at(-1)?.id ?? last;
    }
  }

  private read(sql: string, values: (string | number)[]): { id: number; item: Item }[] {
    const blob = this.database.value(sql, values) as Buffer | null;
    const parts = blob?.toString().split(SEPARATOR) ?? [];
    const rows = [];
    for (let index = 0; index < parts.length; index += 2) {
      const [id, section, pk, sk, format, revision, checksum] = JSON.parse(parts[index] ?? "");
      const item: Item = { key: { pk, sk }, format, revision, data: parts[index + 1] ?? "" };
      if (checksumOf(section, item) !== checksum) throw new Damage(this.database.file, "an item fails its checksum");
      rows.push({ id, item });
    }
    return rows;
  }
}

function checksumOf(section: Section, { key, format, revision, data }: Item): number {
  return crc32(data, crc32([section, key.pk, key.sk, format, revision].join(SEPARATOR)));
}
