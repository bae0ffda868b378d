import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { intercepting, signal } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { logsOf, setGroup, slotsFree } from "../../../support/runs.ts";

it("multiplies sweeps with each other and the count, and gives each run its index, seed and parameters", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 4 });
  const id = await h.submit({
    command: ["sh", "-c", 'echo "$@" $SLOTWISE_PARAM_MODEL_SIZE $SLOTWISE_SEED', "-", "{{index}}", "{{param.lr}}"],
    sweep: { lr: ["1e-3", "{{index}}"], "model.size": ["010", "1.10"] },
    count: 2,
    seedBase: 100,
  });
  expect(await h.ended(id)).toMatchObject({ status: "succeeded", total: 8 });
  const logs = await Promise.all([0, 1, 2, 7].map((index) => logsOf(h, `${id}.${index}`)));
  expect(logs).toEqual(["0 1e-3 010 100\n", "1 1e-3 010 101\n", "2 1e-3 1.10 102\n", "7 {{index}} 1.10 107\n"]);
});

it("gives two groups' sweeps only the GPUs that are large enough, one job at a time, each with its own seed", async () => {
  const h = await useLocal({ gpus: "0:16GB,1:48GB,2:48GB" });
  // mkdir fails if another job is on the same GPU.
  const shell = `mkdir "${h.scratch}/gpu$CUDA_VISIBLE_DEVICES" && echo $CUDA_VISIBLE_DEVICES $SLOTWISE_SEED && sleep 0.05 && rmdir "${h.scratch}/gpu$CUDA_VISIBLE_DEVICES"`;
  const sweeps: string[] = [];
  for (const group of ["a", "b"]) {
    await setGroup(h, group, { parallel: 3 });
    sweeps.push(await h.submit({ group, shell, gpuMemory: "40GB", count: 6, seed: true }));
  }
  for (const id of sweeps) expect((await h.ended(id)).status).toBe("succeeded");
  const lines = await Promise.all((await h.client.runs.list()).map(async ({ id }) => (await logsOf(h, id)).split(" ")));
  expect(new Set(lines.map(([gpu]) => gpu))).toEqual(new Set(["1", "2"]));
  expect(new Set(lines.map(([, seed]) => seed)).size).toBe(12);
});

it("caps one submission with maxConcurrent, and lets others use the rest of the group", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 0 });
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, count: 5, maxConcurrent: 2 });
  await gate.reached(2);
  await h.ended(await h.submit({ command: ["true"] }));
  expect(await h.run(id)).toMatchObject({ counts: { running: 2, queued: 3 } });
  for (let run = 0; run < 5; run++) gate.open();
  expect((await h.ended(id)).status).toBe("succeeded");
});

it("answers before a large sweep is stored, and finishes cancelling it after the scheduler died half-way", async () => {
  const halfWay = signal();
  let cancelled = 0;
  const freeze = (input: any, call: any) => {
    if (input.Item.data.S.includes('"status":"cancelled"') && ++cancelled > 150) {
      halfWay.fire();
      return Promise.reject(new Error("killed"));
    }
    return call(input);
  };
  const h = await useLocal({ wrap: intercepting({ "dynamo.putItem": freeze }) });
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, count: 400 });
  expect((await h.run(`${id}.399`)).status).toBe("queued");
  await gate.reached();
  expect((await h.call("cancelRun", { params: { id } })).done).toBe(false);
  await halfWay.fired;
  await h.restart({ wrap: undefined });
  expect(await h.ended(id)).toMatchObject({ status: "cancelled", counts: { cancelled: 400 } });
  await slotsFree(h);
  expect(gate.pids()).toHaveLength(1);
});

it("lets a large delayed sweep start without an execution for any run", async () => {
  let skew = 0;
  let executions = 0;
  const count = (input: any, call: any) => call(input).finally(() => executions++);
  const h = await useLocal({
    clock: { now: () => Date.now() + skew, sleep },
    wrap: intercepting({ "sfn.startExecution": count }),
  });
  await setGroup(h, "default", { paused: true });
  const id = await h.submit({ command: ["true"], count: 250, delay: "1h" });
  await h.local.idle();
  expect(executions).toBe(0);
  skew = 3_700_000;
  await h.handlers.reconciler({});
  expect(await h.run(id)).toMatchObject({ counts: { queued: 250 } });
});

it("pages through a list without losing or repeating a run", async () => {
  const h = await useLocal();
  await h.submit({ command: ["true"], hold: true });
  await h.submit({ hold: true, steps: { a: { command: ["true"], count: 3 }, b: { command: ["true"] } } });
  await h.submit({ command: ["true"], hold: true, count: 2 });
  for (const status of [undefined, "held"]) {
    const ids: string[] = [];
    for await (const run of h.client.runs.iterate({ limit: 2, status })) ids.push(run.id);
    expect(ids).toEqual(["3.0", "3.1", "2.a.0", "2.a.1", "2.a.2", "2.b", "1"]);
  }
});
