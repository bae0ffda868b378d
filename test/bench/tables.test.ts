import { expect, it } from "vitest";
import { LargeTables } from "../../bench/virtual/tables.ts";
import { TABLE_NAMES } from "../../local/settings.ts";
import { DynamoStore } from "../../shared/ports/dynamo-store.ts";
import { Chance } from "../simulation/chance.ts";
import { MemoryTables } from "../simulation/tables.ts";

/** What random operations answer, on enough keys that blocks split, and with deletes wide enough to empty some. */
async function answersOf(tables: any): Promise<string[]> {
  const chance = new Chance(1);
  const dynamo = new Proxy({}, { get: (_, name) => async (input) => tables[name](input) });
  const store = new DynamoStore({ dynamo, settings: TABLE_NAMES } as any);
  const answers: string[] = [];
  for (let step = 0; step < 600; step++) {
    const table = chance.happens(0.9) ? "stateTable" : "slotsTable";
    const [pk, first] = [chance.happens(0.9) ? "p" : "q", chance.between(0, 2_000)];
    const keyAt = (offset: number) => ({ pk, sk: String(first + offset).padStart(4, "0") });
    const [key, keys] = [keyAt(0), Array.from({ length: chance.spread(1, 900) }, (_, offset) => keyAt(offset))];
    const revision = `r${chance.between(0, 2)}`;
    const itemAt = (at) => ({ key: at, format: 2, revision: `r${step % 3}`, data: JSON.stringify(`line\n${step}`) });
    const range = Object.assign(
      {},
      ...chance.some([
        [0.5, { prefix: key.sk.slice(0, chance.between(1, 4)) }],
        [0.5, { after: keyAt(chance.pick([0, 0, 50, -50])).sk + chance.pick(["", "$"]) }],
        [0.5, { reverse: true }],
        [0.8, { limit: chance.spread(1, 700) }],
      ]),
    );
    const operation = chance.pick<() => Promise<unknown>>([
      () => store.get(table, key),
      () => store.getMany(table, keys),
      () => store.put(table, itemAt(key), chance.pick([undefined, {}, { revision }])),
      () => store.putMany(table, keys.map(itemAt)),
      () => store.delete(table, key, chance.pick([undefined, revision])),
      () => store.deleteMany(table, keys),
      () => store.range(table, pk, range),
      () => store.range(table, pk, range),
      () => store.drawNumber({ pk: "counters", sk: pk }),
      () => store.lastDrawn({ pk: "counters", sk: pk }),
    ]);
    answers.push(JSON.stringify(await operation()));
  }
  return answers;
}

it("answers the store exactly as the simulation's tables do", async () => {
  expect(await answersOf(new LargeTables())).toEqual(await answersOf(new MemoryTables()));
});
