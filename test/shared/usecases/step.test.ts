import { expect, it } from "vitest";
import { type Harness, useLocal } from "../../support/local.ts";
import { logsOf, slotsFree } from "../../support/runs.ts";
import { RARELY } from "../../support/schedules.ts";

let executions = 0;

async function start(h: Harness, input: unknown) {
  const { stateMachineArn } = h.services.settings;
  const name = `console-${++executions}`;
  const { executionArn } = await h.services.sfn.startExecution({ stateMachineArn, name, input: JSON.stringify(input) });
  const finished = () =>
    h.until(async () => {
      const execution = await h.services.sfn.describeExecution({ executionArn });
      return execution.status !== "RUNNING" && { ...execution, output: JSON.parse(execution.output ?? "null") };
    });
  return { executionArn, finished };
}

async function saveTask(h: Harness) {
  return (await h.call("addTask", { body: { name: "greet", command: ["echo", "from the task"] } })).id;
}

it("runs a spec, and outputs its result", async () => {
  const h = await useLocal();
  const { output } = await (await start(h, { group: "default", command: ["echo", "from a spec"] })).finished();
  expect(output).toMatchObject({ id: "1", status: "succeeded", exitCode: 0, attempts: 1 });
  expect(await logsOf(h, "1")).toBe("from a spec\n");
});

it("runs a task", async () => {
  const h = await useLocal();
  const task = await saveTask(h);
  const { output } = await (await start(h, { task })).finished();
  expect(output).toMatchObject({ status: "succeeded", taskId: task });
  expect(await logsOf(h, output.id)).toBe("from the task\n");
});

it("fires a schedule", async () => {
  const h = await useLocal();
  const task = await saveTask(h);
  await h.client.apply({ schedules: { nightly: { ...RARELY, task } } });
  const { output } = await (await start(h, { schedule: "nightly" })).finished();
  expect(await h.run(output.id)).toMatchObject({ status: "succeeded", schedule: "nightly", taskId: task });
});

it("waits for a whole sweep", async () => {
  const h = await useLocal();
  const { output } = await (await start(h, { command: ["true"], count: 3 })).finished();
  expect(output).toMatchObject({ id: "1", status: "succeeded" });
});

it("fails the execution with the run's result when the run fails", async () => {
  const h = await useLocal();
  const execution = await (await start(h, { shell: "exit 9" })).finished();
  expect(execution).toMatchObject({ status: "FAILED", error: "Slotwise.RunFailed" });
  expect(JSON.parse(execution.cause ?? "")).toMatchObject({ status: "failed", exitCode: 9 });
});

it.each([
  [{ comand: ["true"] }, 'unknown field "comand". Did you mean "command"?'],
  [{ command: ["true"], group: "nope" }, 'unknown group "nope"'],
  [{ task: "nope" }, '"nope"'],
  [{ schedule: "nope" }, '"nope"'],
  ["text", "expected a map"],
])("fails with a readable cause for %j", async (input, cause) => {
  const h = await useLocal();
  expect(await (await start(h, input)).finished()).toMatchObject({
    status: "FAILED",
    cause: expect.stringContaining(cause),
  });
  expect(await h.client.runs.list()).toEqual([]);
});

it("cancels the run when a person stops its execution", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const { executionArn } = await start(h, { command: gate.command });
  await gate.reached();
  await h.local.executions.stopExecution(executionArn as string);
  expect(await h.ended("1")).toMatchObject({ status: "cancelled", reason: "its execution was stopped" });
  await slotsFree(h);
});

it("ends a second execution for the same run at once", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({ command: gate.command });
  await gate.reached();
  expect((await (await start(h, { drive: id })).finished()).output).toMatchObject({ status: "superseded" });
  gate.open();
  expect((await h.ended(id)).attempts).toHaveLength(1);
});
