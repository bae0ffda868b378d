import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openHome } from "../../local/home.ts";
import { causeOf } from "../../local/tables/trouble.ts";
import { cli } from "../support/cli.ts";
import { changeByte, contentsOf, copyOf } from "../support/homes.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";
import { RARELY } from "../support/schedules.ts";

const [DATABASE, LOG] = ["store/slotwise.db", "store/slotwise.db-wal"];
const empty = (file) => writeFileSync(file, "");
const remove = (path) => rmSync(path, { recursive: true });
const filesIn = (home, folder) => readdirSync(join(home, folder)).map((name) => join(home, folder, name));

/** Killed with one item in the database and two in its log. */
async function killedHome() {
  const home = temporaryFolder();
  const write = async (...names: string[]) => {
    const { commits, close } = await openHome(home);
    for (const sk of names) {
      commits.write((rows) => rows.putValue("stateTable", { pk: "p", sk }, `value of ${sk}`));
      await commits.synced();
    }
    const killed = copyOf(home);
    await close();
    return killed;
  };
  await write("old");
  return write("newer", "newest");
}

describe("a damaged store", () => {
  it.each([
    ["a changed byte in the log", LOG, (file) => changeByte(file, "value of newest")],
    ["a changed byte in the log's header", LOG, (file) => changeByte(file, 17)],
    ["an empty log", LOG, empty],
    ["a missing log", LOG, remove],
    ["a changed byte in the schema", DATABASE, (file) => changeByte(file, "CREATE TABLE")],
    ["an empty database", DATABASE, empty],
    ["a missing database", DATABASE, remove],
    ["a missing folder", "store", remove],
    ["a changed witness", "witness.json", (file) => changeByte(file, "lineage")],
    ["a missing witness", "witness.json", remove],
  ])("is refused by name and left as it is: %s", async (_, name, damage) => {
    const home = await killedHome();
    damage(join(home, name));
    const before = contentsOf(home);
    await expect(openHome(home)).rejects.toThrow(new RegExp(`^${join(home, name)} is damaged.*slotwise restore`));
    expect(contentsOf(home)).toEqual(before);
  });

  it("opens whole after a kill, and is refused once a byte of a value or of the index changes", async () => {
    const home = await killedHome();
    const { commits, close } = await openHome(home);
    expect(commits.read((rows) => [...rows.range("stateTable", "p")])).toHaveLength(3);
    await close();
    for (const text of ["value of old", "stateTablepnewest"]) {
      const copy = copyOf(home);
      changeByte(join(copy, DATABASE), text);
      await expect(openHome(copy), text).rejects.toThrow(`${join(copy, DATABASE)} is damaged`);
    }
  });

  it("says so in words when the folder is read-only", () => {
    const error = Object.assign(new Error("EACCES: permission denied"), { code: "EACCES", path: "/home/lock" });
    expect(causeOf(error)).toBe("/home/lock is read-only, or belongs to another user");
  });
});

describe("a job's files", () => {
  it.each([
    ["an empty record", (folder) => empty(join(folder, "job.jsonl"))],
    ["a changed record", (folder) => changeByte(join(folder, "job.jsonl"), "containers")],
    ["a deleted folder", remove],
  ])("keeps the job and its card after %s", async (_, damage) => {
    const h = await useLocal({ gpus: "0:24GB" });
    await h.client.groups.set("default", { parallel: 2 });
    const gate = h.gate();
    const id = await h.submit({ command: gate.command, gpus: 1 });
    await gate.reached();
    await h.untilStatus(id, "running");
    await h.restart({}, () => damage(filesIn(h.home, "jobs/live")[0]));
    const next = await h.submit({ command: ["true"], gpus: 1 });
    expect(h.local.runner.hosts()).toHaveLength(1);
    expect((await h.run(next)).status).toBe("queued");
    gate.open(7);
    expect(await h.ended(id)).toMatchObject({ exitCode: 7, attempts: [{ number: 1 }] });
    expect((await h.ended(next)).status).toBe("succeeded");
  });

  it("stops a job whose folder was deleted under the scheduler", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const id = await h.submit({ command: gate.command });
    await gate.reached();
    await h.untilStatus(id, "running");
    remove(filesIn(h.home, "jobs/live")[0]);
    await h.client.runs.cancel(id);
    expect(await h.ended(id)).toMatchObject({ status: "cancelled", exitCode: 143 });
  });

  it.runIf(existsSync("/proc/self"))("gives a job none of the store's descriptors", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const file = join(h.scratch, "pid");
    await h.submit({ shell: `echo $$ >${file}; ${gate.shell}` });
    await gate.reached();
    const open = filesIn("/proc", `${Number(readFileSync(file, "utf8"))}/fd`).flatMap((path) => {
      try {
        return readlinkSync(path);
      } catch {
        return [];
      }
    });
    expect(open.length).toBeGreaterThan(0);
    expect(open.filter((path) => path.startsWith(h.home) && !path.includes("/jobs/"))).toEqual([]);
  });
});

describe("a timer", () => {
  async function withSchedule() {
    const h = await useLocal();
    await h.client.tasks.add("job", { command: ["true"] });
    await h.client.schedules.set("s", { ...RARELY, task: "job" });
    const [file] = filesIn(h.home, "timers");
    return { h, file, doctor: async () => (await cli(["doctor"], { home: h.home })).stdout };
  }

  it.each([empty, remove])("is put back as it was when its file is emptied or deleted", async (damage) => {
    const { h, file } = await withSchedule();
    const before = readFileSync(file, "utf8");
    await h.restart({}, () => damage(file));
    expect(readFileSync(file, "utf8")).toBe(before);
  });

  it("is missed by the doctor when it is dead, and set again at the next start", async () => {
    const { h, file, doctor } = await withSchedule();
    await h.services.scheduler.deleteSchedule({ Name: /([^/]+)\.json$/.exec(file)?.[1] });
    expect(await doctor()).toMatch(/^problem +timers +Schedule s has no timer/m);
    await h.restart({}, () => empty(file));
    expect(await doctor()).toMatch(/^ok +timers/m);
  });
});
