import { setTimeout as sleep } from "node:timers/promises";
import { extract } from "tar";
import { expect, it } from "vitest";
import { createClient } from "../../client/index.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { cliText } from "../support/cli.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";
import { logsOf, slotsFree, statusesOf } from "../support/runs.ts";

// The archive is a home folder as format 1 left it after `kill -9`. It is never made again: a new format gets its own.

async function openStoredHome(options = {}) {
  const home = temporaryFolder();
  await extract({ file: "test/fixtures/home-format-1.tar.gz", cwd: home });
  return useLocal({ home, retentionSeconds: 0, ...options });
}

it("keeps the settings, tasks, schedules, ended runs and logs of format 1", async () => {
  const h = await openStoredHome();
  expect(await h.client.groups.get("train")).toMatchObject({
    parallel: 2,
    env: { DATA: "v1" },
    slotEnv: { 0: { SEAT: "first" } },
  });
  expect(await h.client.tasks.get("nightly")).toMatchObject({ id: "t-1", project: "vision", tags: ["prod"] });
  expect(await h.client.schedules.get("night")).toMatchObject({
    paused: true,
    firings: [{ status: "started", runId: "3" }],
  });
  expect(await logsOf(h, "1")).toBe("vision v1 first\n");
  expect(await statusesOf(h, "2")).toEqual({ 0: "succeeded", 1: "failed", 2: "succeeded" });
  const first = { group: "train", shell: 'echo "$TEAM $DATA $SEAT"' };
  expect(await h.client.runs.submit(first, { key: "first" })).toEqual({ id: "1" });
  await h.client.events.post({ type: "ping" });
  expect(await h.until(async () => (await h.client.schedules.get("ping")).firings[0]?.runId)).toBe("9");

  const submitAs = async (name: string) => {
    const { token } = await h.call("addUser", { body: { name } });
    const client = createClient({ url: h.local.url, env: { SLOTWISE_TOKEN: token } });
    return (await client.runs.submit(first, { key: "first" })).id;
  };
  expect(await submitAs((await h.run("1")).user)).toBe("1");
  expect(await submitAs("newcomer")).not.toBe("1");
});

it("says that format 1 did not record what an attempt ran, and records the next", async () => {
  const h = await openStoredHome();
  await h.client.runs.edit("1", { set: { shell: "true" } });
  expect(await cliText(["show", "1"], h)).toContain("What attempt 1 ran with was not recorded");
  expect(await h.call("getEnvironment", { query: { run: "1" } })).toMatchObject({ attempt: 1, recorded: false });
  await h.client.runs.rerun("1", { force: true });
  expect((await h.ended("1")).attempts).toMatchObject([{ spec: null, git: null }, { spec: { shell: "true" } }]);
});

it("charges the runs of format 1 even if they are cleaned before anything else is done", async () => {
  const withoutSeeding = (services) => {
    const { store } = foreground(services);
    const seeded = { format: 2, revision: "r", data: '{"isDone":true}' };
    const get = async (table, key) => (key.sk === "usage-seed" ? { key, ...seeded } : store.get(table, key));
    return { ...services, store: Object.assign(Object.create(store), { get }) };
  };
  const h = await openStoredHome({ wrap: withoutSeeding });
  const report = () => h.call("getUsageReport", { query: { since: "2020-01-01", by: ["project"] } });
  const projects = async () => (await report()).rows.map(({ project }) => project);
  expect(await projects()).not.toContain("vision");
  await h.client.runs.clean({ ids: ["3"] });
  expect(await projects()).toContain("vision");
});

it("fires a timer of format 1 when its time has come", async () => {
  const skew = Date.parse("2150-01-01T00:00:05Z") - Date.now();
  const h = await openStoredHome({ clock: { now: () => Date.now() + skew, sleep } });
  expect(await h.until(async () => (await h.client.schedules.get("once")).firings[0]?.runId)).toBe("9");
});

it("carries the live runs of format 1 to their ends", async () => {
  const h = await openStoredHome();
  expect(await h.ended("4")).toMatchObject({ status: "failed", exitCode: 7 });
  expect((await h.ended("5")).status).toBe("succeeded");
  expect([(await h.run("6")).status, (await h.run("7")).status]).toEqual(["held", "waiting"]);
  expect(await statusesOf(h, "8")).toEqual({ a: "succeeded", "b.0": "queued", "b.1": "queued", c: "waiting" });

  await Promise.all([h.client.runs.release("6"), h.client.groups.resume("later"), h.client.runs.rerun("2")]);
  for (const id of ["2", "7", "8"]) expect((await h.ended(id)).status).toBe("succeeded");
  await slotsFree(h, "train");
});
