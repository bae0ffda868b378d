import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { systemClock } from "../../local/clock.ts";
import { openHome } from "../../local/home.ts";
import { TABLE_NAMES } from "../../local/settings.ts";
import { readWitness } from "../../local/tables/head.ts";
import { layoutOf } from "../../local/tables/layout.ts";
import { SqliteStore } from "../../local/tables/sqlite-store.ts";
import { DynamoStore } from "../../shared/ports/dynamo-store.ts";
import { drawNumber, Table } from "../../shared/ports/table.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { openDynalite } from "../support/dynalite.ts";
import { temporaryFolder } from "../support/jobs.ts";

const table = new Table<any>();
const times = (count) => Array.from({ length: count }, (_, index) => index);
const keyOf = (index, pk = "p") => ({ pk, sk: `k${String(index).padStart(4, "0")}` });

async function open(folder = temporaryFolder()) {
  const { commits, close } = await openHome(folder);
  onTestFinished(close);
  const ports = foreground({ store: new SqliteStore(commits), random: Math.random, clock: systemClock } as any);
  return { ...ports, close };
}

const sortKey = fc.constantFrom(
  "a",
  "a#1",
  "a#2",
  "a$",
  "a%",
  "A",
  "b",
  "b_",
  "é",
  "\uffff",
  "😀",
  "a😀",
  "a'\"",
  "10",
  "9",
);
const key = fc.record({ pk: fc.constantFrom("p", "p#1"), sk: sortKey });
const keys = fc.uniqueArray(key, { selector: ({ pk, sk }) => `${pk}/${sk}`, maxLength: 8 });
const revision = fc.constantFrom("r1", "r2", "r3");
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const content = fc.record({
  format: fc.constantFrom(1, 2),
  revision,
  data: fc.json({ maxDepth: 1, stringUnit: "grapheme" }),
});
const item = fc.tuple(key, content).map(([key, rest]) => ({ key, ...rest }));
const items = fc.tuple(keys, content).map(([keys, rest]) => keys.map((key) => ({ key, ...rest })));
const range = fc
  .record({
    prefix: maybe(fc.constantFrom("", "a", "a#", "b_", "é")),
    after: maybe(sortKey),
    limit: maybe(fc.integer({ min: 1, max: 6 })),
    reverse: fc.boolean(),
  })
  // DynamoDB refuses a start outside the prefix.
  .filter(({ prefix = "", after = prefix }: any) => after.startsWith(prefix));
const onTable = (name, ...args) => fc.tuple(fc.constant(name), fc.constantFrom("stateTable", "slotsTable"), ...args);
const operation = fc.oneof(
  onTable("get", key),
  onTable("getMany", keys),
  onTable("put", item, maybe(fc.record({ revision: fc.option(revision, { nil: undefined, freq: 2 }) }))),
  onTable("putMany", items),
  onTable("delete", key, maybe(revision)),
  onTable("deleteMany", keys),
  { arbitrary: onTable("range", fc.constantFrom("p", "p#1"), range), weight: 3 },
  fc.tuple(fc.constant("drawNumber"), fc.record({ pk: fc.constant("counters"), sk: fc.constantFrom("runs", "tasks") })),
);

it("answers random operations exactly as the DynamoDB adapter does, across restarts", async () => {
  const { dynamo, close } = await openDynalite();
  onTestFinished(close);
  const reference = new DynamoStore({ dynamo, settings: TABLE_NAMES, random: Math.random, clock: systemClock } as any);
  const home = temporaryFolder();
  for (const seed of [1, 2, 3]) {
    const sqlite = await open(home);
    for (const [name, ...args] of fc.sample(operation, { seed, numRuns: 400 })) {
      const answerOf = async (store) => {
        const answer = await store[name](...args);
        return name === "getMany" ? new Map(answer.map((item) => [`${item.key.pk}/${item.key.sk}`, item])) : answer;
      };
      expect(await answerOf(sqlite.store), JSON.stringify([name, ...args])).toEqual(await answerOf(reference));
    }
    await sqlite.close();
  }
});

it("lets one of many racing conditional writes win", async () => {
  const store = await open();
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
  const folder = temporaryFolder();
  const first = await open(folder);
  await table.put(first, keyOf(1), "kept");
  await expect(table.put(first, keyOf(2), "x".repeat(410_000))).rejects.toMatchObject({ name: "ValidationException" });
  await first.close();
  expect((await table.all(await open(folder), "p")).map((item) => item.value)).toEqual(["kept"]);
});

it("makes one commit for all who wait together, and none for a wait with nothing to write", async () => {
  const home = temporaryFolder();
  const { commits, close } = await openHome(home);
  onTestFinished(close);
  for (const index of times(50)) commits.write((rows) => rows.putValue("stateTable", keyOf(index), index));
  await Promise.all(times(50).map(() => commits.synced()));
  await commits.synced();
  expect(readWitness(layoutOf(home).witness)?.commits).toBe(1);
});

it("reads nothing back from memory that a failure has rolled back", async () => {
  const { commits, close } = await openHome(temporaryFolder());
  onTestFinished(close);
  const ports = foreground({ store: new SqliteStore(commits), random: Math.random, clock: systemClock } as any);
  await table.put(ports, keyOf(1), "synced");
  await commits.synced();
  await table.put(ports, keyOf(1), "lost");
  await table.put(ports, keyOf(2), "lost");
  expect(() => commits.write(() => expect.unreachable("the disk is full"))).toThrow("cannot write");
  expect((await table.get(ports, keyOf(1)))?.value).toBe("synced");
  expect(await table.get(ports, keyOf(2))).toBeUndefined();
});
