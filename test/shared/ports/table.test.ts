import { expect, it } from "vitest";
import { TABLE_NAMES } from "../../../local/settings.ts";
import { Table } from "../../../shared/ports/table.ts";
import { foreground } from "../../../shared/usecases/wiring.ts";
import { Chance } from "../../simulation/chance.ts";
import { VirtualClock } from "../../simulation/clock.ts";
import { MemoryTables } from "../../simulation/tables.ts";

it("lets none of four writers that never pause run out of tries", async () => {
  const [clock, chance] = [new VirtualClock(), new Chance(1)];
  const dynamo = new Proxy(new MemoryTables(), {
    get: (tables: any, name) => (input) => clock.sleep(chance.between(1, 12)).then(() => tables[name](input)),
  });
  const ports = foreground({ dynamo, settings: TABLE_NAMES, clock, random: chance.next } as any);
  const table = new Table<number>();
  const write = async () => {
    let last: number | undefined;
    for (let count = 0; count < 500; count++)
      last = (await table.update(ports, { pk: "p", sk: "s" }, (sum = 0) => sum + 1)).after?.value;
    return last ?? 0;
  };
  let results: PromiseSettledResult<number>[] | undefined;
  clock.after(0, () => Promise.allSettled([write(), write(), write(), write()]).then((all) => (results = all)));
  await clock.runUntil(() => results !== undefined, chance.next);
  expect(results?.map(({ status }) => status)).toEqual(Array(4).fill("fulfilled"));
  expect(results).toContainEqual({ status: "fulfilled", value: 2_000 });
});
