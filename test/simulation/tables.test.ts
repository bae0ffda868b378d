import { expect, it, onTestFinished } from "vitest";
import { TABLE_NAMES } from "../../local/settings.ts";
import { drawNumber, type Stored, Table } from "../../shared/ports/table.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { openDynalite } from "../support/dynalite.ts";
import { Chance } from "./chance.ts";
import { MemoryTables } from "./tables.ts";

const table = new Table<number>();
const KEYS = ["p", "q"].flatMap((pk) => ["a", "a#1", "a#2", "a$", "b", "b.1"].map((sk) => ({ pk, sk })));

/** What 300 random operations of the store answer, with writes and deletes that rest on reads of any age. */
async function answersOf(dynamo: unknown): Promise<unknown[]> {
  const chance = new Chance(1);
  const store = foreground({ dynamo, settings: TABLE_NAMES, random: chance.next } as any);
  const reads = new Map<object, Stored<number> | undefined>();
  const answers = [];
  for (let value = 0; value < 300; value++) {
    const key = chance.pick(KEYS);
    const keys = KEYS.filter(() => chance.happens(0.25));
    const read = reads.get(key);
    const prefix = chance.pick([undefined, "a", "a#"]);
    const range = {
      after: chance.happens(0.5) && key.sk.startsWith(prefix ?? "") ? key.sk : undefined,
      reverse: chance.happens(0.5),
      limit: chance.happens(0.7) ? chance.between(1, 4) : undefined,
    };
    const items = keys.map((each) => ({ key: each, value }));
    const operation = chance.pick<() => Promise<unknown>>([
      async () => reads.set(key, await table.get(store, key)).get(key),
      () => table.write(store, key, value, read),
      () => table.update(store, key, (old = 0) => old + 1, read),
      async () => read && table.deleteIfUnchanged(store, read),
      () => table.getMany(store, keys),
      () => table.putMany(store, items),
      () => table.deleteMany(store, keys.slice(1)),
      () => table.deleteMany(store, [key, key]),
      () => table.page(store, key.pk, { prefix, ...range }),
      () => drawNumber(store, "runs"),
    ]);
    answers.push(await operation().catch((error) => error.name));
  }
  return answers;
}

it("answers the store exactly as dynalite does", async () => {
  const dynalite = await openDynalite();
  onTestFinished(dynalite.close);
  const memory = new Proxy(new MemoryTables(), {
    get: (tables: any, name) => async (input: any) => tables[name](input),
  });
  expect(await answersOf(memory)).toEqual(await answersOf(dynalite.dynamo));
});
