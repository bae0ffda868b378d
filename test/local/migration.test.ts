import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { extract } from "tar";
import { expect, it, onTestFinished } from "vitest";
import { openHome } from "../../local/home.ts";
import { readLevelDb } from "../../local/tables/format-1/level-db.ts";
import { changeByte, contentsOf, copyOf } from "../support/homes.ts";
import { temporaryFolder } from "../support/jobs.ts";

/** The LevelDB that dynalite uses. */
const { Level } = createRequire(import.meta.resolve("dynalite"))("level");

async function oldHome() {
  const home = temporaryFolder();
  await extract({ file: "test/fixtures/home-format-1.tar.gz", cwd: home });
  return home;
}

async function summaryOf(home: string) {
  const { commits, close } = await openHome(home);
  onTestFinished(close);
  return { items: commits.read((rows) => rows.count()), nextRun: commits.draw("runs") };
}

it("keeps the old files as they were, and migrates only once", async () => {
  const home = await oldHome();
  const before = contentsOf(join(home, "tables"));
  const first = await openHome(home);
  expect(first.commits.draw("runs")).toBe(9);
  await first.close();
  expect(contentsOf(join(home, "tables.format-1"))).toEqual(before);
  expect((await summaryOf(home)).nextRun).toBe(10);
});

it("carries on from each state that a kill can leave", async () => {
  const done = await oldHome();
  await (await openHome(done)).close();
  const whole = await summaryOf(copyOf(done));
  const take =
    (name, as = name) =>
    (home) =>
      cpSync(join(done, name), join(home, as), { recursive: true });
  const steps = [
    (home) => {
      take("store", "store.new")(home);
      writeFileSync(join(home, "store.new/slotwise.db"), "half");
    },
    take("format.json"),
    take("witness.json"),
    take("store"),
  ];
  for (const last of steps.keys()) {
    const home = await oldHome();
    for (const step of steps.slice(0, last + 1)) step(home);
    expect(await summaryOf(home)).toEqual(whole);
    expect(existsSync(join(home, "tables"))).toBe(false);
  }
});

it.each([
  ["000003.log", (file) => changeByte(file, 50_000)],
  ["000003.log", (file) => changeByte(file, 3 * 32_768 + 5)],
  ["000003.log", (file) => writeFileSync(file, "")],
  ["000003.log", rmSync],
  ["CURRENT", rmSync],
  ["CURRENT", (file) => changeByte(file, 2)],
  ["MANIFEST-000002", (file) => changeByte(file, 45)],
  ["MANIFEST-000002", rmSync],
])("refuses a damaged %s by name, and changes nothing (%#)", async (name, damage) => {
  const home = await oldHome();
  damage(join(home, "tables", name));
  const before = contentsOf(home);
  await expect(openHome(home)).rejects.toThrow(`${join(home, "tables", name)} is damaged`);
  expect(contentsOf(home)).toEqual(before);
});

it("takes a last record that a kill cut short for no damage", async () => {
  const home = await oldHome();
  const log = join(home, "tables/000003.log");
  appendFileSync(log, readFileSync(log).subarray(0, 20));
  expect((await summaryOf(home)).nextRun).toBe(9);
});

it("reads compacted and compressed tables as LevelDB does, and notices a changed byte in one", async () => {
  const folder = temporaryFolder();
  const level = new Level(folder, { writeBufferSize: 64 * 1024 });
  for (let round = 0; round < 40; round++) {
    const batch = Array.from({ length: 50 }, (_, index) => ({
      type: (round + index) % 7 === 0 ? "del" : "put",
      key: `key-${(round * 131 + index * 17) % 600}`,
      value: `${round} é ${Math.sin(index)} `.repeat(index === 0 ? 2_000 : index),
    }));
    await level.batch(batch);
    if (round === 20) await level.compactRange("a", "z");
  }
  const expected = new Map(await level.iterator().all());
  await level.close();
  expect(new Map(readLevelDb(folder))).toEqual(expected);
  for (const name of readdirSync(folder).filter((name) => name.endsWith(".ldb"))) changeByte(join(folder, name), 100);
  expect(() => [...readLevelDb(folder)]).toThrow(/\.ldb is damaged/);
});
