import { afterEach, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import definition from "#state-machine" with { type: "json" };
import { systemClock } from "../../local/clock.ts";
import { createStepFunctions } from "../../local/executions/step-functions.ts";

const stateMachineArn = "arn:aws:states:local:0:stateMachine:slotwise";
const directive = (next, more = {}) => ({
  runId: "1",
  next,
  timeoutSeconds: 10,
  result: { id: "1" },
  error: "",
  cause: "",
  ...more,
});

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** The real definition, with `answer` in place of the run-step handler. */
function machine(answer, remembered?) {
  const [steps, events]: any[][] = [[], []];
  const invoke = async (event) => {
    steps.push(event);
    return answer(event);
  };
  const emit = (event) => events.push(event);
  const sfn = createStepFunctions({ definition, stateMachineArn, clock: systemClock, invoke, emit, remembered } as any);
  onTestFinished(sfn.close);
  return {
    sfn,
    steps,
    events,
    async start(name, input = "{}") {
      const { executionArn } = await sfn.startExecution({ stateMachineArn, name, input });
      await vi.advanceTimersByTimeAsync(0);
      return () => sfn.describeExecution({ executionArn });
    },
    async send(taskToken, next) {
      await sfn.sendTaskSuccess({ taskToken, output: JSON.stringify(directive(next)) });
      await vi.advanceTimersByTimeAsync(0);
    },
  };
}

it("waits on a fresh token each time, and takes each once", async () => {
  const { start, send, steps, events } = machine(() => directive("wait-for-slot"));
  const describe = await start("a", '{"drive":"1"}');
  expect(steps[0]).toEqual({ step: "admit", execution: "a", input: { drive: "1" } });
  await send(steps[1].token, "wait-for-slot");
  await expect(send(steps[1].token, "done")).rejects.toMatchObject({ name: "TaskTimedOut" });
  expect(steps[2].enteredTime > steps[1].enteredTime).toBe(true);
  expect((await describe()).status).toBe("RUNNING");
  await send(steps[2].token, "succeeded");
  expect(await describe()).toMatchObject({ status: "SUCCEEDED", output: '{"id":"1"}' });
  expect(events).toEqual([]);
  expect(vi.getTimerCount()).toBe(0);
});

it("starts a name once", async () => {
  const { start, send, steps } = machine(() => directive("wait-for-slot"));
  await start("a");
  await start("a");
  expect(steps.filter(({ step }) => step === "admit")).toHaveLength(1);
  await expect(start("a", "{ }")).rejects.toMatchObject({ name: "ExecutionAlreadyExists" });
  await send(steps[1].token, "done");
  await expect(start("a")).rejects.toMatchObject({ name: "ExecutionAlreadyExists" });
  await expect(start("b", "{")).rejects.toMatchObject({ name: "InvalidExecutionInput" });
});

it.each([
  [10, 10],
  [365 * 86_400, 24 * 86_400],
])("ends a wait of %i s and its token after %i s", async (timeoutSeconds, after) => {
  const { start, send, steps } = machine(() => directive("wait-for-jobs", { timeoutSeconds }));
  await start("a");
  await vi.advanceTimersByTimeAsync(after * 1_000 - 1);
  expect(steps).toHaveLength(2);
  await vi.advanceTimersByTimeAsync(1);
  expect(steps.map(({ step }) => step)).toEqual(["admit", "wait-for-jobs", "settle", "wait-for-jobs"]);
  await expect(send(steps[1].token, "done")).rejects.toMatchObject({ name: "TaskTimedOut" });
});

it("counts retries within one entry of a state", async () => {
  const { start, send, steps } = machine(({ retryCount }) => {
    if (retryCount < 2) throw new Error("throttled");
    return directive("wait-for-slot", { timeoutSeconds: 600 });
  });
  await start("a");
  await vi.advanceTimersByTimeAsync(10_000);
  const waits = steps.slice(1);
  expect(waits.map((step) => step.retryCount)).toEqual([0, 1, 2]);
  expect(new Set(waits.map((step) => step.enteredTime)).size).toBe(1);
  await expect(send(waits[0].token, "done")).rejects.toMatchObject({ name: "TaskTimedOut" });
});

it("announces failed and stopped executions, and a stopped one takes no more steps", async () => {
  const failure = directive("failed", { error: "BadInput", cause: "unknown group" });
  const { sfn, start, steps, events } = machine(({ execution }) =>
    execution === "bad" ? failure : directive("wait-for-slot"),
  );
  const describe = await start("bad");
  expect(await describe()).toMatchObject({ status: "FAILED", error: "BadInput", cause: "unknown group" });
  await start("stopped", '{"drive":"2"}');
  await sfn.stopExecution("stopped");
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(steps).toHaveLength(3);
  expect(events).toMatchObject([
    { "detail-type": "Step Functions Execution Status Change", detail: { name: "bad", status: "FAILED" } },
    { source: "aws.states", detail: { name: "stopped", status: "ABORTED", input: '{"drive":"2"}' } },
  ]);
});

it("forgets the oldest ended executions", async () => {
  const { start } = machine(() => directive("done"), 2);
  const [first, second] = [await start("a"), await start("b"), await start("c")];
  await expect(first()).rejects.toMatchObject({ name: "ExecutionDoesNotExist" });
  expect((await second()).status).toBe("SUCCEEDED");
});
