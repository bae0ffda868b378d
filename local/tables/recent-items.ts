import { LRUCache } from "lru-cache";
import type { Item, Key, TableName } from "../../shared/ports/store.ts";
import type { Rows } from "./rows.ts";

const MOST_ITEMS = 500;
const MOST_CHARACTERS = 2 * 1024 ** 2;

/**
 * The items that were last read or written. A run is read and written a dozen times between its grant and its end, and
 * only this process writes, so most of those reads and conditions need no query.
 */
export class RecentItems {
  private readonly items = new LRUCache<string, Item>({
    max: MOST_ITEMS,
    maxSize: MOST_CHARACTERS,
    sizeCalculation: ({ data }) => data.length + 1,
  });

  get(rows: Rows, table: TableName, key: Key): Item | undefined {
    const name = nameOf(table, key);
    const item = this.items.get(name) ?? rows.get(table, key);
    if (item) this.items.set(name, item);
    return item;
  }

  revision(rows: Rows, table: TableName, key: Key): string | undefined {
    return this.items.get(nameOf(table, key))?.revision ?? rows.revision(table, key);
  }

  put(rows: Rows, table: TableName, item: Item): void {
    rows.put(table, item);
    this.items.set(nameOf(table, item.key), item);
  }

  delete(rows: Rows, table: TableName, key: Key): void {
    rows.delete(table, key);
    this.items.delete(nameOf(table, key));
  }

  clear(): void {
    this.items.clear();
  }
}

function nameOf(table: TableName, { pk, sk }: Key): string {
  return `${table}\0${pk}\0${sk}`;
}
