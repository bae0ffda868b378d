import type { Item, Key, KeyRange, Store, TableName } from "../../shared/ports/store.ts";
import { serviceError } from "../service-error.ts";
import type { Commits } from "./commits.ts";
import { RecentItems } from "./recent-items.ts";

// DynamoDB's bounds, so that what works here also works on AWS.
const ITEM_BYTES = 400 * 1024;
const PAGE_BYTES = 1024 ** 2;

/** SQLite answers without I/O of Node's, so long work would otherwise keep requests and exits waiting. */
const SLICE_MILLISECONDS = 10;

/** The store on SQLite. A write is on disk once `Commits.synced` has resolved. */
export class SqliteStore implements Store {
  private readonly recentItems = new RecentItems();
  private slice?: { ends: number; over: Promise<void> };

  constructor(private readonly commits: Commits) {}

  async get(table: TableName, key: Key): Promise<Item | undefined> {
    await this.giveWay();
    return this.commits.read((rows) => this.recent.get(rows, table, key));
  }

  async getMany(table: TableName, keys: Key[]): Promise<Item[]> {
    await this.giveWay();
    return this.commits.read((rows) => keys.flatMap((key) => this.recent.get(rows, table, key) ?? []));
  }

  async put(table: TableName, item: Item, expected?: { revision?: string }): Promise<boolean> {
    checkSize(item);
    await this.giveWay();
    return this.commits.write((rows) => {
      const found = expected && this.recent.revision(rows, table, item.key);
      const holds = found === expected?.revision || found === item.revision;
      if (holds) this.recent.put(rows, table, item);
      return holds;
    });
  }

  async putMany(table: TableName, items: Item[]): Promise<void> {
    for (const item of items) checkSize(item);
    await this.giveWay();
    for (const item of items) this.commits.write((rows) => this.recent.put(rows, table, item));
  }

  async delete(table: TableName, key: Key, revision?: string): Promise<boolean> {
    await this.giveWay();
    return this.commits.write((rows) => {
      const holds = revision === undefined || (this.recent.revision(rows, table, key) ?? revision) === revision;
      if (holds) this.recent.delete(rows, table, key);
      return holds;
    });
  }

  async deleteMany(table: TableName, keys: Key[]): Promise<void> {
    await this.giveWay();
    for (const key of keys) this.commits.write((rows) => this.recent.delete(rows, table, key));
  }

  async range(table: TableName, pk: string, range: KeyRange): Promise<{ items: Item[]; next?: string }> {
    await this.giveWay();
    return this.commits.read((rows) => {
      const items: Item[] = [];
      let bytes = 0;
      for (const item of rows.range(table, pk, range)) {
        items.push(item);
        bytes += Buffer.byteLength(item.data);
        if (items.length === range.limit || bytes >= PAGE_BYTES) return { items, next: item.key.sk };
      }
      return { items };
    });
  }

  async drawNumber(counter: Key): Promise<number> {
    return this.commits.draw(counter.sk);
  }

  /** A failure rolls back writes that the cache has seen. */
  private get recent(): RecentItems {
    if (this.commits.failure) this.recentItems.clear();
    return this.recentItems;
  }

  private giveWay(): Promise<void> | undefined {
    this.slice ??= {
      ends: performance.now() + SLICE_MILLISECONDS,
      over: new Promise((resolve) =>
        setImmediate(() => {
          this.slice = undefined;
          resolve();
        }),
      ),
    };
    return performance.now() > this.slice.ends ? this.slice.over : undefined;
  }
}

function checkSize({ data }: Item): void {
  if (Buffer.byteLength(data) <= ITEM_BYTES) return;
  throw serviceError("ValidationException", "Item size has exceeded the maximum allowed size");
}
