import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cli, cliJson } from "../support/cli.ts";
import { changeByte, contentsOf } from "../support/homes.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";
import { RARELY } from "../support/schedules.ts";

const HELD = { command: ["echo", "precious"], hold: true };
const refusal = (text) => ({ status: 2, stderr: expect.stringContaining(text) });

/** Runs 1 and a schedule are in the backup, and run 2 came after. */
async function backedUp() {
  const h = await useLocal({ store: "sqlite" });
  const file = join(h.scratch, "it's a ?backup");
  await h.submit(HELD);
  await h.client.tasks.add("job", { command: ["true"] });
  await h.client.schedules.set("s", { ...RARELY, task: "job" });
  expect(await cliJson(["backup", file], h)).toMatchObject({ file });
  await h.submit(HELD);
  return { h, file };
}

it("restores a backup that was made while serving, keeps what it replaces, and reuses no id", async () => {
  const { h, file } = await backedUp();
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readdirSync(h.scratch).sort()).toEqual(["home", "it's a ?backup"]);
  await h.client.schedules.remove("s");
  expect(await cli(["restore", file], h)).toMatchObject(refusal("already running"));
  await h.restart({}, async () => {
    const { replaced, nextRunId } = await cliJson(["restore", file], h);
    expect([nextRunId, readdirSync(replaced).sort()]).toEqual(["3", ["store", "timers", "witness.json"]]);
  });
  expect((await h.run("1")).status).toBe("held");
  await expect(h.run("2")).rejects.toThrow();
  expect(readdirSync(join(h.home, "timers"))).toHaveLength(1);
  expect(await h.submit(HELD)).toBe("3");
});

it("reuses no id when the store is gone, or the whole home folder", async () => {
  const { h, file } = await backedUp();
  for (const [lost, next] of [
    [join(h.home, "store"), "3"],
    [h.home, "1000002"],
  ]) {
    await h.restart({}, async () => {
      rmSync(lost, { recursive: true });
      await cliJson(["restore", file], h);
    });
    expect(await h.submit(HELD)).toBe(next);
  }
});

it("neither restores a damaged backup nor backs up a damaged store", async () => {
  const { h, file } = await backedUp();
  await h.local.close();
  const [before, good] = [contentsOf(h.home), readFileSync(file)];
  changeByte(file, "precious");
  expect(await cli(["restore", file], h)).toMatchObject(refusal(`${file} is damaged`));
  writeFileSync(file, "notes");
  expect(await cli(["restore", file], h)).toMatchObject(refusal("not a backup"));
  expect(await cli(["backup", file], h)).toMatchObject(refusal("not a backup"));
  expect(contentsOf(h.home)).toEqual(before);

  writeFileSync(file, good);
  const database = join(h.home, "store/slotwise.db");
  writeFileSync(database, readFileSync(database, "latin1").replaceAll("precious", "previous"), "latin1");
  expect(await cli(["backup", file], h)).toMatchObject(refusal(`${database} is damaged`));
  expect(readFileSync(file).equals(good)).toBe(true);
});

it.each(["backup", "restore"])("refuses to %s a deployment", async (verb) => {
  const options = { home: temporaryFolder(), env: { SLOTWISE_URL: "https://deployment.invalid" } };
  expect(await cli([verb, "file"], options)).toMatchObject(refusal("point-in-time recovery"));
});
