import { expect, it } from "vitest";
import { logsOf } from "../../test/support/runs.ts";
import { open, PATIENCE } from "./page.ts";

async function openVariables() {
  const opened = await open();
  const { page } = opened;
  const [name, value] = [page.getByLabel("Name", { exact: true }), page.getByLabel("Value", { exact: true })];
  const onRow = (row: string, verb: string) =>
    page.getByRole("row", { name: row }).getByRole("button", { name: verb }).click();
  return { ...opened, name, value, onRow };
}

it("edits a slot's row in that slot, and undoes an Unset", async () => {
  const { harness, ui, page, press, sees, value, onRow } = await openVariables();
  await harness.client.groups.set("io", { parallel: 2, env: { Z: "z" }, slotEnv: { 1: { DISK: "/mnt/b" } } });
  const stored = async () => {
    const { env, slotEnv } = await harness.client.groups.get("io");
    return { env, slotEnv };
  };
  await page.goto(`${ui.url}/environment?group=io`);
  await onRow("slot 1 DISK /mnt/b", "Edit");
  await value.fill("/mnt/c");
  await press("Set");
  await sees("Set DISK for slot 1 of group io.");
  expect(await stored()).toEqual({ env: { Z: "z" }, slotEnv: { 1: { DISK: "/mnt/c" } } });

  await onRow("slot 1 DISK /mnt/c", "Unset");
  await sees("Unset DISK for slot 1 of group io.");
  expect(await stored()).toEqual({ env: { Z: "z" }, slotEnv: {} });
  await press("Undo");
  await sees("Restored DISK for slot 1 of group io.");
  expect(await stored()).toEqual({ env: { Z: "z" }, slotEnv: { 1: { DISK: "/mnt/c" } } });
});

it("edits a party's row in that party, and a sweep's with its placeholder", async () => {
  const { harness, ui, page, press, sees, value, onRow } = await openVariables();
  const run = await harness.submit({ shell: "echo $MODE", parties: { host: { env: { MODE: "old" } } }, hold: true });
  await page.goto(`${ui.url}/runs/${run}?tab=environment`);
  await onRow("party host MODE old", "Edit");
  await value.fill("new");
  await press("Set");
  await sees(`Set MODE for party host of run ${run}. Reached 1 run.`);
  await harness.client.runs.release(run);
  await harness.ended(run);
  expect(await logsOf(harness, run)).toBe("new\n");

  const env = { OUT: "/data/lr{{param.lr}}/ckpt" };
  const sweep = await harness.submit({ shell: "echo $OUT", sweep: { lr: [1, 2] }, env, hold: true });
  await page.goto(`${ui.url}/runs/${sweep}?tab=environment`);
  await onRow(`run OUT ${env.OUT}`, "Edit");
  await expect.poll(() => value.inputValue(), PATIENCE).toBe(env.OUT);
  await value.fill(`${env.OUT}2`);
  await press("Set");
  await sees("Reached 2 runs.");
  await harness.client.runs.release(sweep);
  await harness.ended(sweep);
  expect(await logsOf(harness, `${sweep}.1`)).toBe("/data/lr2/ckpt2\n");
});

it("keeps what was typed, says what Enter does, and refuses in plain words", async () => {
  const { harness, ui, page, sees, name, value } = await openVariables();
  await harness.client.groups.set("io", { parallel: 2, slotEnv: { 0: { DISK: "a" }, 1: { DISK: "b" } } });
  await harness.submit({ group: "io", command: ["true"], count: 2, hold: true });
  await page.goto(`${ui.url}/environment?group=io`);
  await sees("Enter saves. Shift+Enter adds a line.");
  for (const [variable, text, notice] of [
    ["SLOTWISE_X", "1", /^SLOTWISE_X: this variable is reserved/],
    ["CUDA_VISIBLE_DEVICES", "9", /^CUDA_VISIBLE_DEVICES: this machine has no GPU 9/],
    ["DISK", "c", "Reached 0 runs. A value of the group or slot hides it from 2 runs."],
  ] as const) {
    await name.fill(variable);
    await value.fill(text);
    await value.press("Enter");
    await sees(notice);
  }

  await name.fill("NOTE");
  await value.fill("one\ntwo");
  await sees("Enter adds a line. Ctrl+Enter saves.");
  await value.press("Enter");
  await value.pressSequentially("three");
  await page.getByLabel("Slot", { exact: true }).selectOption("1");
  await page.getByRole("region", { name: "Slot 1 of group io" }).waitFor();
  await value.press("Control+Enter");
  await sees("Set NOTE for slot 1 of group io.");
  expect((await harness.client.groups.get("io")).slotEnv[1]).toEqual({ DISK: "b", NOTE: "one\ntwo\nthree" });
});
