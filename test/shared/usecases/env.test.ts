import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ledgers } from "../../../shared/engine/scheduling/ledger.ts";
import { ledgerKey } from "../../../shared/ports/keys.ts";
import { foreground } from "../../../shared/usecases/wiring.ts";
import { cliText } from "../../support/cli.ts";
import { useLocal } from "../../support/local.ts";
import { FOUR_CARDS, logsOf, setGroup } from "../../support/runs.ts";

it("layers all runs, group, slot and run, and shows where each value comes from", async () => {
  const h = await useLocal();
  await h.call("editEnvironment", { body: { all: true, set: { A: "all", B: "all", C: "all", D: "all", E: "all" } } });
  await setGroup(h, "g", {
    env: { B: "group", C: "group", D: "group" },
    slotEnv: { 0: { C: "slot {{slot}}", D: "slot" } },
  });
  const id = await h.submit({ group: "g", shell: 'echo "$A,$B,$C,$D,$E"', env: { D: "run" }, hold: true });
  await h.call("editEnvironment", { body: { run: id, unset: ["E"] } });
  await h.client.runs.release(id);
  await h.ended(id);
  expect(await logsOf(h, id)).toBe("all,group,slot 0,run,\n");
  const { variables } = await h.call("getEnvironment", { query: { run: id } });
  expect(variables.slice(0, 5).map(({ value, layer }) => [value, layer])).toEqual([
    ["all", "all"],
    ["group", "group"],
    ["slot 0", "slot"],
    ["run", "run"],
    [null, "run"],
  ]);
});

it.each([
  [false, { reached: 2, ownValue: 1, running: 1 }, "own\n"],
  [true, { reached: 3, ownValue: 1, running: 1 }, "new\n"],
])("carries a group's variable to its queued runs, with override %s", async (override, report, ownResult) => {
  const h = await useLocal();
  await setGroup(h, "g", { env: { DATA: "old" } });
  const gate = h.gate();
  await h.submit({ group: "g", command: gate.command });
  await gate.reached();
  await h.client.groups.pause("g");
  const sweep = await h.submit({ group: "g", shell: "echo $DATA", count: 2 });
  const own = await h.submit({ group: "g", shell: "echo $DATA", env: { DATA: "own" } });
  expect(await h.call("editEnvironment", { body: { group: "g", set: { DATA: "new" }, override } })).toMatchObject(
    report,
  );
  gate.open();
  await h.client.groups.resume("g");
  await h.ended(own);
  expect([await logsOf(h, `${sweep}.1`), await logsOf(h, own)]).toEqual(["new\n", ownResult]);
});

it("counts only the runs whose values really change", async () => {
  const h = await useLocal();
  await setGroup(h, "plain", { parallel: 1 });
  await setGroup(h, "own", { parallel: 1, env: { DISK: "group" } });
  await setGroup(h, "mixed", { parallel: 2, slotEnv: { 1: { DISK: "slot" } } });
  await setGroup(h, "slot", { parallel: 1, slotEnv: { 0: { DISK: "slot" } } });
  for (const group of ["plain", "own", "mixed", "slot"]) await h.submit({ group, command: ["true"], hold: true });
  expect(await cliText(["env", "set", "--all", "DISK=all"], h)).toBe(
    "Reached 1 run.\nFor 1 run, it depends on the slot.\nA value of the group or slot hides it from 2 runs.",
  );
  const edit = h.client.env.edit;
  expect(await edit({ group: "plain", set: { DISK: "all" } })).toMatchObject({ reached: 0, same: 1 });
  expect(await edit({ group: "slot", set: { DISK: "new" } })).toMatchObject({ reached: 0, hidden: 1 });
  expect(await edit({ group: "slot", slot: 0, unset: ["DISK"] })).toMatchObject({ reached: 1 });
});

it("edits a party's variable, and says when a party's value hides the run's", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const parties = { a: { env: { MODE: "a" } }, b: { env: { MODE: "b" } } };
  const run = await h.submit({ shell: "echo $MODE", parties, hold: true });
  const modes = async () => {
    await h.ended(run);
    return [await logsOf(h, run, { party: "a" }), await logsOf(h, run, { party: "b" })].join("");
  };
  expect(await h.client.env.edit({ run, set: { MODE: "run" } })).toMatchObject({ reached: 0, ownValue: 1 });
  await expect(h.client.env.edit({ run, party: "c", set: { MODE: "c" } })).rejects.toThrow("Known party names: a, b");
  expect(await cliText(["env", "set", "--run", run, "--party", "b", "MODE=new"], h)).toBe("Reached 1 run.");
  await h.client.runs.release(run);
  expect(await modes()).toBe("a\nnew\n");
  expect(await h.client.env.edit({ run, set: { MODE: "run" }, override: true })).toMatchObject({ reached: 1 });
  await h.client.runs.rerun(run, { force: true });
  expect(await modes()).toBe("run\nrun\n");
});

it("gives the edit that takes one back, unless runs differed", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { env: { DATA: "v1" }, slotEnv: { 0: { SEAT: "{{slot}}" } } });
  const run = await h.submit({ command: ["true"], count: 2, env: { OUT: "/{{index}}", GONE: null }, hold: true });
  const state = async () => [await h.client.groups.get("default"), (await h.run(`${run}.1`)).spec];
  const before = await state();
  for (const scope of [{ run }, { group: "default" }, { group: "default", slot: 0 }]) {
    const { undo } = await h.client.env.edit({ ...scope, unset: ["DATA", "SEAT", "OUT"], set: { GONE: "x" } });
    expect(await state()).not.toEqual(before);
    await h.client.env.edit(undo ?? {});
    expect(await state()).toEqual(before);
  }
  await h.client.env.edit({ run: `${run}.1`, set: { OUT: "/mine" } });
  expect(await h.client.env.edit({ run, unset: ["OUT"] })).not.toHaveProperty("undo");
});

it("refuses a card that the machine lacks, in every layer", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  const run = await h.submit({ command: ["true"], hold: true });
  const name = (CUDA_VISIBLE_DEVICES: string, scope: object) =>
    h.client.env.edit({ ...scope, set: { CUDA_VISIBLE_DEVICES } });
  for (const scope of [{ all: true }, { group: "default" }, { group: "default", slot: 1 }, { run }])
    await expect(name("0,9", scope)).rejects.toThrow(
      /^CUDA_VISIBLE_DEVICES: this machine has no GPU 9. Its GPUs: 0,1,2,3/,
    );
  await expect(name("all", { all: true })).rejects.toThrow('no GPU "all"');
  await expect(setGroup(h, "g", { slotEnv: { 4: { CUDA_VISIBLE_DEVICES: "{{slot}}" } } })).rejects.toThrow("no GPU 4");
  expect(await h.client.env.list({ group: "default" })).toEqual([]);
  for (const value of ["3", "", "-1", "{{slot}}", "GPU-3a"]) await name(value, { all: true });
});

it("tells the truth about an edit that races a launch", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 4, paused: true });
  // A run that has ended can be edited again, for its rerun.
  const gate = h.gate();
  const id = await h.submit({ shell: `echo $VALUE; ${gate.shell}`, env: { VALUE: "old" }, count: 4 });
  const edit = (index: number) =>
    h.call("editEnvironment", { body: { run: `${id}.${index}`, set: { VALUE: "new" } } }).then(
      () => "new\n",
      (error) => (error.message.includes("did not reach it") ? "old\n" : Promise.reject(error)),
    );
  const [, ...told] = await Promise.all([h.client.groups.resume("default"), ...[0, 1, 2, 3].map(edit)]);
  for (const _ of told) gate.open();
  await h.ended(id);
  expect(await Promise.all([0, 1, 2, 3].map((index) => logsOf(h, `${id}.${index}`)))).toEqual(told);
});

it("gives a job its secret, and shows only the reference", async () => {
  const h = await useLocal();
  const file = join(h.scratch, "token");
  writeFileSync(file, "s3cret");
  await setGroup(h, "default", { env: { TOKEN: "plain" } });
  const run = await h.ended(
    await h.submit({ shell: `[ "$TOKEN" = "$(cat ${file})" ]`, secrets: { TOKEN: `file:${file}` } }),
  );
  expect(run.status).toBe("succeeded");
  expect(JSON.stringify([run, h.lines, await h.call("getEnvironment", { query: { run: run.id } })])).not.toContain(
    "s3cret",
  );
});

it("removes a group or limit only when no live run uses it, and says so to a later rerun", async () => {
  const h = await useLocal();
  await setGroup(h, "g", {});
  await h.client.limits.set("licence", 1);
  const id = await h.submit({ group: "g", command: ["true"], limits: { licence: 1 }, hold: true });
  await expect(h.client.groups.remove("g")).rejects.toThrow(`in use by run ${id}`);
  await expect(h.client.limits.remove("licence")).rejects.toThrow(`in use by run ${id}`);
  await expect(h.client.groups.remove("default")).rejects.toThrow("always exists");
  await h.client.runs.cancel(id);
  await h.client.groups.remove("g");
  expect((await h.client.runs.rerun(id)).notes).toMatchObject([
    { reason: expect.stringContaining('unknown group "g"') },
  ]);
});

it("fails a run whose group was removed while it was being submitted", async () => {
  const h = await useLocal();
  await setGroup(h, "g", {});
  const id = await h.submit({ group: "g", command: ["true"], hold: true });
  await ledgers.delete(foreground(h.services), ledgerKey("group", "g"));
  await h.client.runs.release(id);
  expect(await h.ended(id)).toMatchObject({ status: "failed", reason: 'its group "g" has been removed' });
});
