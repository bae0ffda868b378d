import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { systemClock } from "../../local/clock.ts";
import { openTables, TABLE_NAMES } from "../../local/tables/tables.ts";
import { drawNumber, Table } from "../../shared/ports/table.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { temporaryFolder } from "../support/jobs.ts";

const table = new Table<any>();
const times = (count) => Array.from({ length: count }, (_, index) => index);
const keyOf = (index, pk = "p") => ({ pk, sk: `k${String(index).padStart(4, "0")}` });

async function open(folder?: string) {
  const tables = await openTables(folder);
  onTestFinished(tables.close);
  return foreground({ ...tables, settings: TABLE_NAMES, random: Math.random, clock: systemClock } as any);
}

it.each(["disk", "memory"])("lets one of many racing conditional writes win, in %s", async (place) => {
  const store = await open(place === "disk" ? temporaryFolder() : undefined);
  let read: any;
  for (const _ of times(5)) {
    const winners = (await Promise.all(times(30).map((n) => table.write(store, keyOf(0), n, read)))).filter(Boolean);
    read = await table.get(store, keyOf(0));
    expect(winners).toEqual([read]);
  }
  const drawn = await Promise.all(times(50).map(() => drawNumber(store, "runs")));
  expect(new Set(drawn).size).toBe(50);
});

it("shows every acknowledged write and delete to a query, while others are under way", async () => {
  const store = await open(temporaryFolder());
  const writer = async (index) => {
    const seen = async () => (await table.all(store, "p", { limit: 7 })).map((item) => item.value);
    await table.put(store, keyOf(index), index);
    const values = await seen();
    expect(values).toContain(index);
    expect(values).toEqual([...new Set(values)].sort((a, b) => a - b));
    await table.delete(store, keyOf(index));
    expect(await seen()).not.toContain(index);
  };
  await Promise.all(times(30).map(writer));
});

it("pages by prefix, in reverse and past a megabyte, within one partition and table", async () => {
  const store = await open(temporaryFolder());
  const text = "é😀".repeat(5_000);
  await table.putMany(
    store,
    times(120).map((index) => ({ key: keyOf(index), value: { index, text } })),
  );
  await table.put(store, keyOf(0, "pp"), { index: -1 });
  await new Table("slotsTable").put(store, keyOf(500), { index: -1 });
  const indexes = async (range) => (await table.all(store, "p", range)).map(({ value }) => value.index);
  expect((await table.page(store, "p")).next).toBeDefined();
  expect(await indexes({})).toEqual(times(120));
  expect(await indexes({ prefix: "k000", reverse: true, limit: 3 })).toEqual(times(10).reverse());
  const many = await table.getMany(
    store,
    times(120).map((index) => keyOf(index)),
  );
  expect(many.filter(({ value }) => value.text === text)).toHaveLength(120);
});

it("keeps its items on disk, and refuses what DynamoDB refuses", async () => {
  const folder = join(temporaryFolder(), "tables");
  const first = await open(folder);
  await table.put(first, keyOf(1), "kept");
  await expect(table.put(first, keyOf(2), "x".repeat(410_000))).rejects.toMatchObject({ name: "ValidationException" });
  await first.close();
  expect((await table.all(await open(folder), "p")).map((item) => item.value)).toEqual(["kept"]);
});
