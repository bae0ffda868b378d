import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { addMount } from "../../../../cli/mounts.ts";
import { createHandler } from "../../../../functions/outputs/handler.ts";
import { cli, cliJson } from "../../../support/cli.ts";
import { first, intercepting, signal } from "../../../support/faults.ts";
import { temporaryFolder, useLocal } from "../../../support/local.ts";

const logOf = async (h, id) => (await h.call("getLogs", { params: { id } })).text;
const NOTE = 'echo "$SLOTWISE_ATTEMPT" >>"$SLOTWISE_OUTPUT_DIR/seen"';

it("sets the folders of a fresh rerun aside once, downstream too, and a retry keeps the new one", async () => {
  const h = await useLocal();
  const id = await h.submit({
    steps: {
      train: { shell: `${NOTE}; [ "$SLOTWISE_ATTEMPT" != 2 ]`, retries: 1, retryDelay: 0 },
      report: { after: ["train"], shell: `${NOTE}; cat "$SLOTWISE_PIPELINE_OUTPUT_DIR"/*/seen` },
    },
  });
  await h.ended(id);
  await cliJson(["rerun", `${id}.train`, "--force", "--fresh"], { home: h.home });
  await h.until(async () => (await h.run(`${id}.report`)).attempts[1]?.endedAt);
  expect(await logOf(h, `${id}.report`)).toBe("2\n2\n3\n");
  const { folder } = await cliJson(["get", `${id}.train`, temporaryFolder(), "--before-attempt", "2"], {
    home: h.home,
  });
  expect(readFileSync(join(folder, "seen"), "utf8")).toBe("1\n");

  await h.client.runs.rerun(`${id}.report`, { force: true });
  await h.until(async () => (await h.run(`${id}.report`)).attempts[2]?.endedAt);
  expect(readFileSync(join(h.home, "output", id, "report/seen"), "utf8")).toBe("2\n3\n");
});

it("sets aside what a live run saves as it is stopped", async () => {
  const h = await useLocal({ graceSeconds: 600 });
  const gate = h.gate();
  const save = 'echo last >"$SLOTWISE_OUTPUT_DIR/saved"; exit';
  const shell = `[ "$SLOTWISE_ATTEMPT" = 1 ] || exec ls -A "$SLOTWISE_OUTPUT_DIR"; trap '${save}' TERM; (${gate.shell})`;
  const id = await h.submit({ shell });
  await gate.reached();
  await h.client.runs.rerun(id, { force: true, fresh: true });
  await h.untilStatus(id, "succeeded");
  expect(await logOf(h, id)).toBe("");
  expect(await h.client.outputs.list(id, { beforeAttempt: 2 })).toMatchObject([{ path: "saved" }]);
});

it("leaves a fresh rerun's files alone when the call of an attempt that sent no job comes late", async () => {
  const [asked, answered] = [signal(), signal()];
  let comeLate: () => Promise<unknown>;
  const stallFirst = async (input, call) => {
    if (comeLate || !String(input.Payload).includes("setAsideAs")) return call(input);
    comeLate = () => call(input);
    asked.fire();
    await answered.fired;
    return call(input);
  };
  const h = await useLocal({ wrap: intercepting({ "lambda.invoke": stallFirst }) });
  const { id } = await h.ended(await h.submit({ shell: NOTE }));
  await h.client.runs.rerun(id, { force: true, fresh: true });
  await asked.fired;
  await h.client.runs.requeue(id);
  await h.untilStatus(id, "succeeded");
  await comeLate();
  answered.fire();
  expect(readFileSync(join(h.home, "output", id, "seen"), "utf8")).toBe("3\n");
  for (const beforeAttempt of [2, 3])
    expect(await h.client.outputs.list(id, { beforeAttempt })).toMatchObject([{ path: "seen" }]);
});

it.each([[[]], [["old"]]])("takes nothing from the new folder when setting %j aside is repeated", async (files) => {
  const root = temporaryFolder();
  mkdirSync(join(root, "1"));
  for (const file of files) writeFileSync(join(root, "1", file), "");
  const prepare = () => createHandler(root)({ call: "prepare", folder: "1", setAsideAs: "aside/1" });
  await Promise.all([prepare(), prepare()]);
  writeFileSync(join(root, "1/new"), "");
  await prepare();
  expect(readdirSync(join(root, "1"))).toEqual(["new"]);
  expect(readdirSync(join(root, "aside/1"))).toEqual(expect.arrayContaining(files));
});

it("on AWS makes the folder before the job, with the command as it was given, and outlasts a failed call", async () => {
  const seen = [];
  const intercepts = {
    "lambda.invoke": first(1, async () => ({ FunctionError: "Unhandled", Payload: Buffer.from("{}") })),
    "batch.submitJob": (input, call) => {
      seen.push([input.containerOverrides.command, existsSync(join(h.home, "output/1"))]);
      return call(input);
    },
  };
  const h = await useLocal({ wrap: intercepting(intercepts, { hostProcesses: false }) });
  const { attempts } = await h.ended(await h.submit({ command: ["echo", "{{run.outputDir}}/m", "{{output}}"] }));
  const command = ["echo", join(h.home, "output/1/m"), "{{output}}"];
  expect(seen).toEqual([[command, true]]);
  expect(attempts).toMatchObject([{ status: "succeeded", spec: { command } }]);
});

it("refuses what needs an output folder where a deployment has none", async () => {
  const h = await useLocal({ wrap: intercepting({}, { outputs: undefined }) });
  const id = await h.submit({ command: ["true"], hold: true });
  for (const words of [
    ["get", id],
    ["rerun", id, "--fresh"],
    ["run", "--", "ls", "{{run.outputDir}}"],
  ]) {
    expect(await cli(words, { home: h.home })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("outputFileSystem"),
    });
  }
});

it("gives a run the mounts that it names, and fails one whose mount has gone", async () => {
  const data = temporaryFolder();
  const h = await useLocal({ mounts: addMount(`my-data=${data}`, addMount(`other=${data}`)) });
  const run = (...words) => cli(["run", ...words, "--shell", "env | grep ^SLOTWISE_MOUNT"], { home: h.home });
  expect((await run("--wait", "--mount", "my-data")).stdout).toMatch(
    new RegExp(`^SLOTWISE_MOUNT_MY_DATA=${data}$`, "m"),
  );
  expect(await logOf(h, "1")).not.toContain("OTHER");
  expect(await run("--mount", "my-dat")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('mean "my-data"'),
  });
  expect(() => addMount(`my_data=${data}`, { "my-data": data })).toThrow("both become SLOTWISE_MOUNT_MY_DATA");
  expect(() => addMount(`data=${data}/absent`)).toThrow("is not a folder");

  const id = await h.submit({ command: ["true"], mounts: ["other"], hold: true });
  await h.restart({ mounts: {} });
  await h.client.runs.release(id);
  expect(await h.ended(id)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining('unknown mount "other"'),
  });
});

it("runs the setup first, in the command's folder and shell, and no command after one that fails", async () => {
  const h = await useLocal();
  await h.client.groups.set("default", { parallel: 4 });
  const outcome = async (setup) => {
    const { id, exitCode } = await h.ended(await h.submit({ setup, cwd: h.scratch, command: ["printenv", "MADE"] }));
    return [exitCode, await logOf(h, id)];
  };
  const stopped = (code) => `slotwise: the setup exited with ${code}, so the command was not run\n`;
  const setups = [`export MADE="it's Ref::$PWD" # a comment`, "(exit 7)\necho later", "false && true", "exit 0"];
  expect(await Promise.all(setups.map(outcome))).toEqual([
    [0, `it's Ref::${h.scratch}\n`],
    [7, stopped(7)],
    [1, stopped(1)],
    [1, stopped(0)],
  ]);
});
