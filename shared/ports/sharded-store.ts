import { mergeRanges } from "./merge-ranges.ts";
import type { Item, Key, KeyRange, Store, TableName } from "./store.ts";

/** Part of the stored format, like the names below: with another number, stored items would not be found. */
const SHARDS = 4;

/** The partitions that every submission writes to, and where their sort keys have its id. */
const ID_IN_SORT_KEY = new Map([
  ["runs", /^(\d{12})/],
  ["live#runs", /^(\d{12})/],
  ["ends", /^\d{15}#(\d{12})/],
]);

/** The partition that the engine knows a stored one by: `runs` for `runs@3`. */
export function logicalPartition(pk: string): string {
  const logical = pk.replace(/@\d$/, "");
  return ID_IN_SORT_KEY.has(logical) ? logical : pk;
}

/** Spreads the busiest partitions over several, since DynamoDB gives each only 1,000 write units a second. */
export class ShardedStore implements Store {
  constructor(
    private readonly inner: Store,
    /** The highest submission id that stays in the unsharded partitions. It never changes. */
    private readonly boundary: () => Promise<number>,
  ) {}

  async get(table: TableName, key: Key): Promise<Item | undefined> {
    const item = await this.inner.get(table, (await this.placer([key]))(key));
    return item && withLogicalKey(item);
  }

  async getMany(table: TableName, keys: Key[]): Promise<Item[]> {
    return (await this.inner.getMany(table, keys.map(await this.placer(keys)))).map(withLogicalKey);
  }

  async put(table: TableName, item: Item, expected?: { revision?: string }): Promise<boolean> {
    const place = await this.placer([item.key]);
    return this.inner.put(table, { ...item, key: place(item.key) }, expected);
  }

  async putMany(table: TableName, items: Item[]): Promise<void> {
    const place = await this.placer(items.map(({ key }) => key));
    const placed = items.map((item) => ({ ...item, key: place(item.key) }));
    return this.inner.putMany(table, placed);
  }

  async delete(table: TableName, key: Key, revision?: string): Promise<boolean> {
    return this.inner.delete(table, (await this.placer([key]))(key), revision);
  }

  async deleteMany(table: TableName, keys: Key[]): Promise<void> {
    return this.inner.deleteMany(table, keys.map(await this.placer(keys)));
  }

  async range(table: TableName, pk: string, range: KeyRange): Promise<{ items: Item[]; next?: string }> {
    if (!ID_IN_SORT_KEY.has(pk)) return this.inner.range(table, pk, range);
    const partitions = partitionsOf(pk, range.prefix ?? "", await this.boundary());
    const { items, next } = await mergeRanges(
      partitions.map((partition) => (part) => this.inner.range(table, partition, part)),
      range,
    );
    return { items: items.map(withLogicalKey), next };
  }

  async drawNumber(counter: Key): Promise<number> {
    // Fixed first, or a fresh deployment's own first id would make it look like an old one.
    await this.boundary();
    return this.inner.drawNumber(counter);
  }

  /** Gives the physical key for each of these. Keys of other partitions need no boundary. */
  private async placer(keys: Key[]): Promise<(key: Key) => Key> {
    if (!keys.some(({ pk }) => ID_IN_SORT_KEY.has(pk))) return (key) => key;
    const boundary = await this.boundary();
    return (key) => (ID_IN_SORT_KEY.has(key.pk) ? { ...key, pk: partitionOf(key, boundary) } : key);
  }
}

function partitionOf({ pk, sk }: Key, boundary: number): string {
  const id = idIn(pk, sk);
  if (id === undefined) throw new Error(`item ${pk}/${sk} has no submission id to choose its shard by`);
  return boundary > 0 && id <= boundary ? pk : `${pk}@${id % SHARDS}`;
}

/** The physical partitions that may hold sort keys with this prefix. */
function partitionsOf(pk: string, prefix: string, boundary: number): string[] {
  if (idIn(pk, prefix) !== undefined) return [partitionOf({ pk, sk: prefix }, boundary)];
  const shards = Array.from({ length: SHARDS }, (_, shard) => `${pk}@${shard}`);
  return boundary > 0 ? [pk, ...shards] : shards;
}

function idIn(pk: string, sk: string): number | undefined {
  const digits = ID_IN_SORT_KEY.get(pk)?.exec(sk)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function withLogicalKey(item: Item): Item {
  const pk = logicalPartition(item.key.pk);
  return pk === item.key.pk ? item : { ...item, key: { pk, sk: item.key.sk } };
}
