import type { AttributeValue, WriteRequest } from "@aws-sdk/client-dynamodb";
import { isNamed } from "../contract/errors.ts";
import { randomToken } from "./random.ts";
import type { Services } from "./services.ts";

/** The format that this release writes, and the newest that it reads. */
export const FORMAT = 1;

export type Store = Pick<Services, "dynamo" | "settings" | "random" | "clock">;
export type Item = Record<string, AttributeValue>;

export interface Key {
  pk: string;
  sk: string;
}

/** A value as it was read. `revision` is random and new on every write, so none is ever reused. */
export interface Stored<T> {
  key: Key;
  revision: string;
  value: T;
}

export interface Range {
  prefix?: string;
  /** Start past this sort key. */
  after?: string;
  limit?: number;
  reverse?: boolean;
}

export interface Page<T> {
  items: Stored<T>[];
  /** Continues the range, if it may hold more. */
  next?: string;
}

/** The writers of one item kept losing to each other. Trying again later is safe. */
export class Contention extends Error {
  override readonly name = "Contention";
}

const MOST_TRIES = 12;

/** Waits a random while that grows with each try. */
export function backOff(store: Store, tries: number): Promise<void> {
  return tries < 1 ? Promise.resolve() : store.clock.sleep(store.random() * Math.min(2 ** (tries + 1), 500));
}

export function keyItem(key: Key): Item {
  return { pk: { S: key.pk }, sk: { S: key.sk } };
}

/** Whether the write went through, as opposed to failing its condition. */
async function conditionHeld(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (isNamed(error, "ConditionalCheckFailedException")) return false;
    throw error;
  }
}

export function checkFormat(item: Item): void {
  const format = Number(item.format?.N);
  if (format <= FORMAT) return;
  throw new Error(`item ${item.pk?.S}/${item.sk?.S} has format ${format}; this release reads up to ${FORMAT}`);
}

/** Items of one type, each kept as one JSON document. Every read is consistent. */
export class Table<T> {
  constructor(private readonly setting: "stateTable" | "slotsTable" = "stateTable") {}

  async get(store: Store, key: Key): Promise<Stored<T> | undefined> {
    const { Item } = await store.dynamo.getItem({
      TableName: this.name(store),
      Key: keyItem(key),
      ConsistentRead: true,
    });
    return Item && this.decode(Item);
  }

  /** The items that exist, in the order of their keys, which must differ. */
  async getMany(store: Store, keys: Key[]): Promise<Stored<T>[]> {
    const [only] = keys;
    if (only && keys.length === 1) return [await this.get(store, only)].filter((item) => item !== undefined);
    const table = this.name(store);
    const found = new Map<string, Stored<T>>();
    await this.inBatches(store, keys.map(keyItem), 100, async (Keys) => {
      const reply = await store.dynamo.batchGetItem({ RequestItems: { [table]: { Keys, ConsistentRead: true } } });
      for (const item of reply.Responses?.[table] ?? []) found.set(`${item.pk?.S}\0${item.sk?.S}`, this.decode(item));
      return reply.UnprocessedKeys?.[table]?.Keys ?? [];
    });
    return keys.flatMap((key) => found.get(`${key.pk}\0${key.sk}`) ?? []);
  }

  /** Writes on condition that the item is still as read (or still absent). Undefined means that it was not. */
  async write(store: Store, key: Key, value: T, read: Stored<T> | undefined): Promise<Stored<T> | undefined> {
    const revision = randomToken(store);
    const unchanged = read ? "revision = :read" : "attribute_not_exists(pk)";
    // The SDK repeats a write whose reply was lost, and that repeat must not fail against its own success.
    const ownWrite = "revision = :own";
    const put = store.dynamo.putItem({
      TableName: this.name(store),
      Item: this.encode(key, value, revision),
      ConditionExpression: `${unchanged} OR ${ownWrite}`,
      ExpressionAttributeValues: { ":own": { S: revision }, ...(read && { ":read": { S: read.revision } }) },
    });
    return (await conditionHeld(put)) ? { key, revision, value } : undefined;
  }

  /** Stores the value unless the key is taken, and returns what the key now holds. */
  async putIfAbsent(store: Store, key: Key, value: T): Promise<Stored<T>> {
    const stored = (await this.write(store, key, value, undefined)) ?? (await this.get(store, key));
    return stored ?? this.putIfAbsent(store, key, value);
  }

  /**
   * Reads, changes and writes until no other writer got in between. `change` returns undefined to write nothing, and
   * may see its own earlier result. `known` saves the first read.
   */
  async update(
    store: Store,
    key: Key,
    change: (value: T | undefined) => T | undefined | Promise<T | undefined>,
    known?: Stored<T>,
  ): Promise<{ before: Stored<T> | undefined; after: Stored<T> | undefined }> {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const before = tries === 0 && known ? known : await this.get(store, key);
      const value = await change(before?.value);
      const after = value === undefined ? before : await this.write(store, key, value, before);
      if (after || value === undefined) return { before, after };
      await backOff(store, tries);
    }
    throw new Contention(`too many writers at once on ${key.pk}/${key.sk}`);
  }

  async put(store: Store, key: Key, value: T): Promise<void> {
    await store.dynamo.putItem({ TableName: this.name(store), Item: this.encode(key, value, randomToken(store)) });
  }

  async putMany(store: Store, items: { key: Key; value: T }[]): Promise<void> {
    const puts = items.map(({ key, value }) => ({ PutRequest: { Item: this.encode(key, value, randomToken(store)) } }));
    await this.writeMany(store, puts);
  }

  async delete(store: Store, key: Key): Promise<void> {
    await store.dynamo.deleteItem({ TableName: this.name(store), Key: keyItem(key) });
  }

  /** Deletes on condition that the item is still as read, and says whether it is gone. */
  deleteIfUnchanged(store: Store, read: Stored<T>): Promise<boolean> {
    return conditionHeld(
      store.dynamo.deleteItem({
        TableName: this.name(store),
        Key: keyItem(read.key),
        ConditionExpression: "revision = :read OR attribute_not_exists(pk)",
        ExpressionAttributeValues: { ":read": { S: read.revision } },
      }),
    );
  }

  async deleteMany(store: Store, keys: Key[]): Promise<void> {
    await this.writeMany(
      store,
      keys.map((key) => ({ DeleteRequest: { Key: keyItem(key) } })),
    );
  }

  async page(store: Store, pk: string, range: Range = {}): Promise<Page<T>> {
    const reply = await store.dynamo.query({
      TableName: this.name(store),
      KeyConditionExpression: range.prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
      ExpressionAttributeValues: { ":pk": { S: pk }, ...(range.prefix && { ":prefix": { S: range.prefix } }) },
      ExclusiveStartKey: range.after ? keyItem({ pk, sk: range.after }) : undefined,
      Limit: range.limit,
      ScanIndexForward: !range.reverse,
      ConsistentRead: true,
    });
    return { items: (reply.Items ?? []).map((item) => this.decode(item)), next: reply.LastEvaluatedKey?.sk?.S };
  }

  /** The whole range, fetched `limit` at a time as it is consumed. */
  async *each(store: Store, pk: string, range: Range = {}): AsyncGenerator<Stored<T>> {
    let after = range.after;
    do {
      const page = await this.page(store, pk, { ...range, after });
      yield* page.items;
      after = page.next;
    } while (after);
  }

  async all(store: Store, pk: string, range: Range = {}): Promise<Stored<T>[]> {
    const items: Stored<T>[] = [];
    for await (const item of this.each(store, pk, range)) items.push(item);
    return items;
  }

  private name(store: Store): string {
    return store.settings[this.setting];
  }

  private async writeMany(store: Store, requests: WriteRequest[]): Promise<void> {
    const table = this.name(store);
    await this.inBatches(store, requests, 25, async (batch) => {
      const reply = await store.dynamo.batchWriteItem({ RequestItems: { [table]: batch } });
      return reply.UnprocessedItems?.[table] ?? [];
    });
  }

  /** `send` answers with the part of a batch that the table left unprocessed. */
  private async inBatches<R>(store: Store, all: R[], size: number, send: (batch: R[]) => Promise<R[]>): Promise<void> {
    for (let start = 0; start < all.length; start += size) {
      let left = all.slice(start, start + size);
      for (let tries = 0; left.length > 0; tries++) {
        if (tries === MOST_TRIES) throw new Contention(`table ${this.name(store)} is throttling`);
        await backOff(store, tries);
        left = await send(left);
      }
    }
  }

  private encode(key: Key, value: T, revision: string): Item {
    const format = { N: String(FORMAT) };
    return { ...keyItem(key), format, revision: { S: revision }, data: { S: JSON.stringify(value) } };
  }

  private decode(item: Item): Stored<T> {
    checkFormat(item);
    const key = { pk: item.pk?.S ?? "", sk: item.sk?.S ?? "" };
    return { key, revision: item.revision?.S ?? "", value: JSON.parse(item.data?.S ?? "null") as T };
  }
}
