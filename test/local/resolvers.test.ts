import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { loadResolvers } from "../../local/schedules/resolvers.ts";
import { recordingLog, temporaryFolder } from "../support/jobs.ts";
import { RARELY, useSchedules } from "../support/schedules.ts";

afterEach(() => void vi.unstubAllEnvs());

function moduleOf(source: string) {
  const file = join(temporaryFolder(), "my resolvers.mjs");
  writeFileSync(file, source);
  return file;
}

it("fails only the firing whose resolver throws, hangs, spins or exits", async () => {
  const resolvers = moduleOf(`
    export const throws = () => { throw new Error("no data yet"); };
    export const hangs = () => new Promise(() => {});
    export const spins = () => { for (;;); };
    export const exits = () => process.exit(3);
    export const works = async () => { console.log("picking"); process.send?.("ready"); return "job"; };`);
  const { h, tasks, schedules, runIds } = await useSchedules({ resolvers, resolverTimeoutSeconds: 1.5 });
  await tasks.add("job", { command: ["true"] });
  const fire = async (name) => schedules.set(name, { ...RARELY, resolver: name }).then(() => schedules.fire(name));
  const failed = (why) => ({ status: "failed", reason: expect.stringContaining(why) });
  expect(await fire("throws")).toMatchObject(failed("no data yet"));
  expect(await fire("exits")).toMatchObject(failed("exited with status 3"));
  expect(await fire("works")).toMatchObject({ status: "started" });
  expect(await Promise.all(["hangs", "spins"].map(fire))).toMatchObject([failed("timed out"), failed("timed out")]);
  expect(await fire("works")).toMatchObject({ status: "started" });
  expect(await runIds()).toHaveLength(2);
  expect(h.lines.map(({ message }) => message)).toContain("a resolver says: picking");
});

it("refuses a module that is missing, broken or empty", async () => {
  const load = (file) => loadResolvers(file, { timeoutSeconds: 1, log: recordingLog().log });
  await expect(load(join(temporaryFolder(), "none.mjs"))).rejects.toThrow("no such file");
  await expect(load(moduleOf('throw new Error("bad key");'))).rejects.toThrow("bad key");
  await expect(load(moduleOf("export default () => null;"))).rejects.toThrow("exports no named function");
});

it("stops a resolver that keeps saving the kind of task that triggers it", async () => {
  const home = join(temporaryFolder(), "home");
  vi.stubEnv("SLOTWISE_HOME", home);
  const resolvers = moduleOf(`
    import { createClient } from "${new URL("../../dist/client/index.js", import.meta.url)}";
    export const clone = ({ event }) => createClient().tasks.copy(event.detail.id).then(() => null);`);
  const { tasks, schedules, untilFirings } = await useSchedules({ resolvers, home });
  await schedules.set("s", { on: "task.saved", resolver: "clone" });
  await tasks.add("job", { command: ["true"] });
  expect((await untilFirings(1, "failed"))[0].reason).toContain("depth of 8");
  expect(await tasks.list()).toHaveLength(9);
});
