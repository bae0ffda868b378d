export type TableName = "stateTable" | "slotsTable";

/** The format that this release writes, and the newest that it reads. */
export const FORMAT = 2;

export interface Key {
  pk: string;
  sk: string;
}

/** One JSON document. `revision` is random and new on every write, so none is ever reused. */
export interface Item {
  key: Key;
  format: number;
  revision: string;
  data: string;
  /** When DynamoDB may delete it by itself. It is only written, and only on AWS. */
  expiresAt?: number;
}

export interface KeyRange {
  prefix?: string;
  /** Start past this sort key. */
  after?: string;
  limit?: number;
  reverse?: boolean;
}

/** Sorted items with single-item conditional writes. Every read is consistent, and every call can be repeated. */
export interface Store {
  get(table: TableName, key: Key): Promise<Item | undefined>;
  /** The items that exist, in any order. The keys must differ. */
  getMany(table: TableName, keys: Key[]): Promise<Item[]>;
  /** With `expected`, only if the key holds that revision (or, with none, nothing). Says whether it was written. */
  put(table: TableName, item: Item, expected?: { revision?: string }): Promise<boolean>;
  putMany(table: TableName, items: Item[]): Promise<void>;
  /** With `revision`, only if the item still has it. Says whether the item is gone. */
  delete(table: TableName, key: Key, revision?: string): Promise<boolean>;
  deleteMany(table: TableName, keys: Key[]): Promise<void>;
  /** `next` continues the range, if it may hold more. */
  range(table: TableName, pk: string, range: KeyRange): Promise<{ items: Item[]; next?: string }>;
  /** A number that this counter has never given before, from 1. There may be gaps. */
  drawNumber(counter: Key): Promise<number>;
}

/** The writers of one item kept losing to each other. Trying again later is safe. */
export class Contention extends Error {
  override readonly name = "Contention";
}
