import { expect, it } from "vitest";
import { TABLE_NAMES } from "../../../local/settings.ts";
import { DynamoStore } from "../../../shared/ports/dynamo-store.ts";
import { counterKey, ENDS, endKey, entryKey, markerKey, past, SUBMISSIONS } from "../../../shared/ports/keys.ts";
import { shardBoundary } from "../../../shared/ports/shard-boundary.ts";
import { ShardedStore } from "../../../shared/ports/sharded-store.ts";
import type { Key, KeyRange, Store } from "../../../shared/ports/store.ts";
import { foreground } from "../../../shared/usecases/wiring.ts";
import { Chance } from "../../simulation/chance.ts";
import { MemoryTables } from "../../simulation/tables.ts";

const RUNS = counterKey("runs");
const marker = (id: number, generation = 0) => markerKey({ kind: "run", id: `${id}` }, generation);
const keysOf = (id: number) => [entryKey(`${id}`), marker(id), marker(id, 1), endKey(`${id}`, (id * 37) % 11)];
const itemAt = (key: Key, revision = "r") => ({ key, format: 2, revision, data: "0" });
const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);

/** One table. Each `connect` is another Lambda's client of it. `mostItems` stands for DynamoDB's 1 MB a page. */
function deployment(mostItems = Infinity) {
  const partitions = new Set<string>();
  const tables: any = new MemoryTables((pk) => partitions.add(pk));
  const seen = { calls: 0, items: 0 };
  const chance = new Chance(1);
  const connect = (): any => {
    const call = (name) => async (input) => {
      const Limit = Math.min(input.Limit ?? Infinity, mostItems);
      const reply = tables[name](name === "query" ? { ...input, Limit } : input);
      seen.calls++;
      seen.items += reply.Items?.length ?? 0;
      return reply;
    };
    const clock = { sleep: async () => {} };
    return {
      dynamo: new Proxy({}, { get: (_, name) => call(name) }),
      settings: TABLE_NAMES,
      clock,
      random: chance.next,
    };
  };
  return { partitions, seen, connect, plain: new DynamoStore(connect()) };
}

async function answersOf(store: Store, seed: number): Promise<unknown[]> {
  const chance = new Chance(seed);
  const all = [...upTo(40).flatMap(keysOf), entryKey("3.1"), { pk: "groups", sk: "a" }, { pk: "other@1", sk: "a" }];
  const answers = [];
  for (let step = 0; step < 400; step++) {
    const key = chance.pick(all);
    const keys = all.filter(() => chance.happens(0.1));
    const revision = `r${chance.between(0, 2)}`;
    const prefix = chance.happens(0.3) ? key.sk.slice(0, chance.pick([11, 12, 13, 16, 28])) : undefined;
    const range: KeyRange = Object.assign(
      {},
      ...chance.some<KeyRange>([
        [0.5, { after: chance.pick([key.sk, past(key.sk)]) }],
        [0.5, { reverse: true }],
        [0.8, { limit: chance.spread(1, 40) }],
      ]),
    );
    const byKey = (a, b) => JSON.stringify(a.key).localeCompare(JSON.stringify(b.key));
    const operation = chance.pick<() => Promise<unknown>>([
      () => store.get("stateTable", key),
      async () => (await store.getMany("stateTable", keys)).sort(byKey),
      () => store.put("stateTable", itemAt(key, `r${step % 3}`), chance.pick([undefined, {}, { revision }])),
      () =>
        store.putMany(
          "stateTable",
          keys.map((each) => itemAt(each, revision)),
        ),
      () => store.delete("stateTable", key, chance.pick([undefined, revision])),
      () => store.deleteMany("stateTable", keys),
      () => store.range("stateTable", key.pk, { prefix, ...range }),
      () => store.range("stateTable", key.pk, range),
      () => store.drawNumber(RUNS),
    ]);
    answers.push(await operation());
  }
  return answers;
}

it.each([0, 1, 17, 100])("answers as the unsharded store does, with the boundary at %i", async (boundary) => {
  for (const seed of upTo(5)) {
    const [one, other] = [deployment().plain, deployment().plain];
    const old = upTo(Math.min(boundary, 40)).flatMap(keysOf);
    for (const store of [one, other])
      await store.putMany(
        "stateTable",
        old.map((key) => itemAt(key)),
      );
    expect(await answersOf(new ShardedStore(one, async () => boundary), seed)).toEqual(await answersOf(other, seed));
  }
});

it.each([{}, { limit: 50 }, { reverse: true }])("misses nothing when the table cuts pages short: %o", async (range) => {
  const store = new ShardedStore(deployment(3).plain, async () => 20);
  const keys = upTo(90).flatMap((id) => (id % 4 === 0 || id % 7 === 0 ? [entryKey(`${id}`)] : []));
  await store.putMany(
    "stateTable",
    keys.map((key) => itemAt(key)),
  );
  const found: Key[] = [];
  let after: string | undefined;
  do {
    const page = await store.range("stateTable", SUBMISSIONS, { ...range, after });
    expect(page.items.length).toBeLessThanOrEqual(5 * 3);
    found.push(...page.items.map(({ key }) => key));
    after = page.next;
  } while (after);
  expect(found).toEqual("reverse" in range ? keys.toReversed() : keys);
});

it.each([
  ["spread evenly", 0, 1, 4],
  ["all in one shard", 0, 4, 5],
  ["all unsharded", 10_000, 1, 6],
])("reads little more than a page of ids that are %s", async (_, boundary, stride, calls) => {
  const { plain, seen } = deployment();
  const store = new ShardedStore(plain, async () => boundary);
  await store.putMany(
    "stateTable",
    upTo(600).map((id) => itemAt(entryKey(`${id * stride}`))),
  );
  seen.calls = 0;
  expect((await store.range("stateTable", SUBMISSIONS, { limit: 100 })).items).toHaveLength(100);
  expect(seen.calls).toBe(calls);
  expect(seen.items).toBeLessThanOrEqual(120);
});

it("shards a new deployment from its first id, whoever draws it", async () => {
  const { connect, partitions } = deployment();
  const submit = async () => {
    const { store } = foreground(connect());
    await store.putMany(
      "stateTable",
      keysOf(await store.drawNumber(RUNS)).map((key) => itemAt(key)),
    );
  };
  await Promise.all(upTo(4).map(submit));
  const shards = [SUBMISSIONS, marker(1).pk, ENDS].flatMap((pk) => [0, 1, 2, 3].map((shard) => `${pk}@${shard}`));
  expect(partitions).toEqual(new Set(["layout", "counters", ...shards]));
});

it("leaves an older deployment's ids where they are, with room for its last Lambdas, and draws none", async () => {
  const { connect, plain, seen } = deployment();
  for (const _ of upTo(3)) await plain.drawNumber(RUNS);
  const services = connect();
  expect(await shardBoundary(services)).toBe(10_003);
  expect(await plain.drawNumber(RUNS)).toBe(4);
  expect(await shardBoundary(connect())).toBe(10_003);

  await plain.put("stateTable", itemAt(entryKey("10003")));
  const { store } = foreground(services);
  seen.calls = 0;
  expect(await store.get("stateTable", entryKey("10003"))).toBeDefined();
  expect(seen.calls).toBe(1);
  await store.put("stateTable", itemAt(entryKey("10004")));
  expect(await plain.get("stateTable", { ...entryKey("10004"), pk: "runs@0" })).toBeDefined();
});

it("asks for the boundary again after a failure", async () => {
  const services = deployment().connect();
  let failures = 1;
  const { getItem, putItem } = services.dynamo;
  services.dynamo = {
    putItem,
    getItem: (input) => (failures-- > 0 ? Promise.reject(new Error("down")) : getItem(input)),
  };
  await expect(shardBoundary(services)).rejects.toThrow("down");
  expect(await shardBoundary(services)).toBe(0);
});
