import { type COUNTERS, counterKey } from "./keys.ts";
import type { Ports } from "./ports.ts";
import { backOff, randomToken } from "./random.ts";
import { Contention, FORMAT, type Item, type Key, type KeyRange, type TableName } from "./store.ts";

/** What a table needs of the ports. */
export type TablePorts = Pick<Ports, "store" | "settings" | "random" | "clock">;

/** A value as it was read. */
export interface Stored<T> {
  key: Key;
  revision: string;
  value: T;
}

export interface Page<T> {
  items: Stored<T>[];
  /** Continues the range, if it may hold more. */
  next?: string;
}

/**
 * A writer that loses has lost to one that got through, so it is worth going on. Against three writers that never pause
 * about one try in four wins, and this many all lose once in a hundred million. They take 15 s on average.
 */
const MOST_UPDATE_TRIES = 64;

/** Items of one type, each kept as one JSON document. Every read is consistent. */
export class Table<T> {
  constructor(
    private readonly name: TableName = "stateTable",
    /** Turns a value of format 1 into today's, as it is read. It is stored that way at its next write. */
    private readonly fromFormat1?: (value: never) => T,
  ) {}

  async get(ports: TablePorts, key: Key): Promise<Stored<T> | undefined> {
    const item = await ports.store.get(this.name, key);
    return item && this.decode(item);
  }

  /** The items that exist, in the order of their keys, which must differ. */
  async getMany(ports: TablePorts, keys: Key[]): Promise<Stored<T>[]> {
    const found = new Map((await ports.store.getMany(this.name, keys)).map((item) => [textOf(item.key), item]));
    return keys.flatMap((key) => found.get(textOf(key)) ?? []).map((item) => this.decode(item));
  }

  /** Writes on condition that the item is still as read (or still absent). Undefined means that it was not. */
  async write(ports: TablePorts, key: Key, value: T, read: Stored<T> | undefined): Promise<Stored<T> | undefined> {
    const item = this.encode(ports, key, value);
    const isWritten = await ports.store.put(this.name, item, { revision: read?.revision });
    return isWritten ? { key, revision: item.revision, value } : undefined;
  }

  /** Stores the value unless the key is taken, and returns what the key now holds. */
  async putIfAbsent(ports: TablePorts, key: Key, value: T): Promise<Stored<T>> {
    const stored = (await this.write(ports, key, value, undefined)) ?? (await this.get(ports, key));
    return stored ?? this.putIfAbsent(ports, key, value);
  }

  /**
   * Reads, changes and writes until no other writer got in between. `change` returns undefined to write nothing, and
   * may see its own earlier result. `known` saves the first read.
   */
  async update(
    ports: TablePorts,
    key: Key,
    change: (value: T | undefined) => T | undefined | Promise<T | undefined>,
    known?: Stored<T>,
  ): Promise<{ before: Stored<T> | undefined; after: Stored<T> | undefined }> {
    for (let tries = 0; tries < MOST_UPDATE_TRIES; tries++) {
      const before = tries === 0 && known ? known : await this.get(ports, key);
      const value = await change(before?.value);
      const after = value === undefined ? before : await this.write(ports, key, value, before);
      if (after || value === undefined) return { before, after };
      await backOff(ports, tries);
    }
    throw new Contention(`too many writers at once on ${key.pk}/${key.sk}`);
  }

  async put(ports: TablePorts, key: Key, value: T, expiresAt?: number): Promise<void> {
    await ports.store.put(this.name, { ...this.encode(ports, key, value), ...(expiresAt && { expiresAt }) });
  }

  async putMany(ports: TablePorts, items: { key: Key; value: T }[]): Promise<void> {
    await ports.store.putMany(
      this.name,
      items.map(({ key, value }) => this.encode(ports, key, value)),
    );
  }

  async delete(ports: TablePorts, key: Key): Promise<void> {
    await ports.store.delete(this.name, key);
  }

  /** Deletes on condition that the item is still as read, and says whether it is gone. */
  deleteIfUnchanged(ports: TablePorts, read: Stored<T>): Promise<boolean> {
    return ports.store.delete(this.name, read.key, read.revision);
  }

  async deleteMany(ports: TablePorts, keys: Key[]): Promise<void> {
    await ports.store.deleteMany(this.name, keys);
  }

  async page(ports: TablePorts, pk: string, range: KeyRange = {}): Promise<Page<T>> {
    const { items, next } = await ports.store.range(this.name, pk, range);
    return { items: items.map((item) => this.decode(item)), next };
  }

  /** The whole range, fetched `limit` at a time as it is consumed. */
  async *each(ports: TablePorts, pk: string, range: KeyRange = {}): AsyncGenerator<Stored<T>> {
    let after = range.after;
    do {
      const page = await this.page(ports, pk, { ...range, after });
      yield* page.items;
      after = page.next;
    } while (after);
  }

  async all(ports: TablePorts, pk: string, range: KeyRange = {}): Promise<Stored<T>[]> {
    const items: Stored<T>[] = [];
    for await (const item of this.each(ports, pk, range)) items.push(item);
    return items;
  }

  private encode(ports: TablePorts, key: Key, value: T): Item {
    return { key, format: FORMAT, revision: randomToken(ports), data: JSON.stringify(value) };
  }

  private decode({ key, format, revision, data }: Item): Stored<T> {
    if (format > FORMAT)
      throw new Error(`item ${key.pk}/${key.sk} has format ${format}; this release reads up to ${FORMAT}`);
    const value: unknown = JSON.parse(data);
    return { key, revision, value: format === 1 && this.fromFormat1 ? this.fromFormat1(value as never) : (value as T) };
  }
}

function textOf({ pk, sk }: Key): string {
  return `${pk}\0${sk}`;
}

export function drawNumber(ports: TablePorts, counter: (typeof COUNTERS)[number]): Promise<number> {
  return ports.store.drawNumber(counterKey(counter));
}
