import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { queuesOf } from "../../local/capacity.ts";
import { detectGpus, parseGpus } from "../../local/gpus.ts";
import { place } from "../../shared/rules/spec/placement.ts";
import { recordingLog, temporaryFolder } from "../support/jobs.ts";
import { useRunner } from "./use-runner.ts";

const SHOW = 'echo "[$CUDA_VISIBLE_DEVICES]"';

describe("finding GPUs", () => {
  function withNvidiaSmi(script) {
    const PATH = temporaryFolder();
    writeFileSync(join(PATH, "nvidia-smi"), `#!/bin/sh\n${script}`, { mode: 0o755 });
    return { PATH };
  }

  it("gives cards their nominal sizes and types, within CUDA_VISIBLE_DEVICES", async () => {
    const cards = [
      [24564, "NVIDIA GeForce RTX 4090", 24, "rtx 4090"],
      [23028, "NVIDIA A10G", 24, "a10g"],
      [15360, "Tesla T4", 16, "t4"],
      [46068, "NVIDIA L40S", 48, "l40s"],
      [81920, "NVIDIA A100-SXM4-80GB", 80, "a100"],
      [81559, "NVIDIA H100 80GB HBM3", 80, "h100"],
      [143771, "NVIDIA H200", 141, "h200"],
      [11264, "NVIDIA GeForce RTX 2080 Ti", 11, "rtx 2080 ti"],
    ];
    const env = withNvidiaSmi(cards.map(([size, name], i) => `echo '${i}, GPU-${i}abc, ${size}, ${name}'`).join("\n"));
    const { log } = recordingLog();
    const found = await detectGpus(log, env);
    expect(found.map((gpu) => [gpu.memory / 1024, gpu.type])).toEqual(cards.map((card) => card.slice(2)));
    const visible = await detectGpus(log, { ...env, CUDA_VISIBLE_DEVICES: "1, GPU-3a" });
    expect(visible.map((gpu) => gpu.index)).toEqual([1, 3]);
  });

  it("warns about a broken nvidia-smi, but not about a missing one", async () => {
    const { log, lines } = recordingLog();
    expect(await detectGpus(log, { PATH: temporaryFolder() })).toEqual([]);
    expect(lines).toEqual([]);
    expect(await detectGpus(log, withNvidiaSmi("exit 9"))).toEqual([]);
    expect(lines[0].message).toMatch(/nvidia-smi failed/);
  });

  it("reads --gpus as people type it, and names a bad entry", () => {
    expect(parseGpus(" 0:24 gb, 2:80G:A100 ,")).toEqual([
      { index: 0, memory: 24_576 },
      { index: 2, memory: 81_920, type: "a100" },
    ]);
    expect(() => parseGpus("0:24GB,1")).toThrow(/"1": expected INDEX:MEMORY/);
    expect(() => parseGpus("0:24GB,0:24GB")).toThrow(/twice/);
  });

  it("sends any request to a queue of exactly the GPUs that satisfy it", () => {
    const [size, type] = [fc.constantFrom(16_384, 24_576, 49_152), fc.constantFrom(undefined, "a100", "l4", "l40s")];
    const request = fc.record({ gpus: fc.integer({ min: 1, max: 3 }), gpuMemory: size, gpuType: type });
    const property = fc.property(
      fc.array(fc.record({ memory: size, type }), { maxLength: 6 }),
      request,
      (cards, wanted) => {
        const gpus = cards.map((card, index) => ({ ...card, index }));
        const queues = queuesOf({ cpus: 4, memory: 8192, disk: 1024, gpus });
        const fitting = gpus.filter(
          (gpu) => gpu.memory >= wanted.gpuMemory && gpu.type === (wanted.gpuType ?? gpu.type),
        );
        const classes = queues.map((queue) => queue.computeClass);
        const choose = () => place(classes, { cpus: 1, ...wanted } as any, false).queue;
        if (fitting.length < wanted.gpus) expect(choose).toThrow(/^gpu/);
        else
          expect(new Set(queues.find((queue) => queue.computeClass.queue === choose())?.gpus)).toEqual(
            new Set(fitting),
          );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("sharing GPUs", () => {
  it("never gives one to two jobs, also across a restart", async () => {
    const batch = await useRunner("0:16GB,1:48GB,2:48GB");
    const gates = [batch.gate(), batch.gate()];
    const big = { gpus: 1, queue: "gpu-48gb" };
    const holders = [];
    for (const gate of gates) holders.push(await batch.submit(`${SHOW}; ${gate.shell}`, big));
    const third = await batch.submit(SHOW, big);
    await Promise.all(gates.map((gate) => gate.reached()));
    await batch.restart();
    expect(await batch.describe(third)).toMatchObject({
      status: "RUNNABLE",
      statusReason: expect.stringMatching(/^Waiting for 1 of GPUs 1,2/),
    });
    const [small, none] = [await batch.submit(SHOW, { gpus: 1, queue: "gpu-16gb" }), await batch.submit(SHOW)];
    await Promise.all([batch.ended(small), batch.ended(none)]);
    gates[1].open();
    await batch.ended(third);
    const seen = await Promise.all([...holders, third, small, none].map((id) => batch.output(id)));
    expect(seen.flat()).toEqual(["[1]", "[2]", "[2]", "[0]", "[]"]);
  });

  it("does not let narrow jobs starve a wide one, and moves on when that is cancelled", async () => {
    const batch = await useRunner("0:24GB,1:24GB");
    const queue = "gpu-24gb";
    await batch.submit(batch.gate().shell, { gpus: 1, queue });
    const wide = await batch.submit(SHOW, { gpus: 2, queue });
    const narrow = await batch.submit(SHOW, { gpus: 1, queue });
    expect((await batch.describe(narrow)).status).toBe("RUNNABLE");
    await batch.runner.terminateJob({ jobId: wide, reason: "cancelled" });
    expect(await batch.ended(wide)).toMatchObject({ status: "FAILED", startedAt: undefined });
    expect((await batch.ended(narrow)).status).toBe("SUCCEEDED");
  });

  it("takes a job's own CUDA_VISIBLE_DEVICES as a request for those devices", async () => {
    const batch = await useRunner("0:24GB,1:24GB");
    const gate = batch.gate();
    await batch.submit(gate.shell, { gpus: 1, queue: "gpu-24gb" });
    const id = await batch.submit(`${SHOW}; echo $CUDA_DEVICE_ORDER`, { env: { CUDA_VISIBLE_DEVICES: "1, 0" } });
    expect((await batch.describe(id)).statusReason).toMatch(/^Waiting for GPUs 0,1/);
    gate.open();
    await batch.ended(id);
    expect(await batch.output(id)).toEqual(["[1,0]", "PCI_BUS_ID"]);
    await expect(batch.submit(SHOW, { env: { CUDA_VISIBLE_DEVICES: "2" } })).rejects.toThrow(
      /no GPU "2". Its GPUs are 0,1/,
    );
  });

  it("fails a waiting job whose GPUs are gone after a restart", async () => {
    const batch = await useRunner("0:24GB,1:24GB");
    await batch.submit(batch.gate().shell, { gpus: 1, queue: "gpu-24gb" });
    const wide = await batch.submit(SHOW, { gpus: 2, queue: "gpu-24gb" });
    await batch.restart(undefined, "0:24GB");
    expect((await batch.ended(wide)).statusReason).toMatch(/^MISCONFIGURATION.*needs 2 GPUs/);
  });
});

describe("granted cards", () => {
  const THREE = "0:24GB,1:24GB,2:24GB";
  const ONE = { gpus: 1, queue: "gpu-24gb" };
  const granted = (SLOTWISE_CARDS, env = {}) => ({ ...ONE, env: { SLOTWISE_CARDS, ...env } });
  const run = (slotwiseRun) => ({ parameters: { slotwiseRun } });

  it("are shared out among the nodes in order, and do not count as taken", async () => {
    const batch = await useRunner(`${THREE},3:24GB,4:24GB`);
    const gate = batch.gate();
    const id = await batch.submit(`${SHOW}; ${gate.shell}`, { ...granted("4,1,2,3"), gpus: 2, nodes: 2 });
    await gate.reached(2);
    await batch.restart();
    expect(batch.runner.takenCards().size).toBe(0);
    await batch.runner.terminateJob({ jobId: id, reason: "cancelled" });
    await batch.ended(id);
    expect([await batch.output(id, 0), await batch.output(id, 1)]).toEqual([["[4,1]"], ["[2,3]"]]);
  });

  it("yield to a job's own CUDA_VISIBLE_DEVICES, which takes what was not granted", async () => {
    const cardFreed = vi.fn();
    const batch = await useRunner(THREE, { cardFreed });
    const gate = batch.gate();
    const request = { ...granted("0", { CUDA_VISIBLE_DEVICES: "0,2" }), ...run("7"), nodes: 2 };
    const id = await batch.submit(`${SHOW}; ${gate.shell}`, request);
    await gate.reached(2);
    expect([...batch.runner.takenCards()]).toEqual([[2, "7"]]);
    expect(cardFreed).not.toHaveBeenCalled();
    await batch.runner.terminateJob({ jobId: id, reason: "cancelled" });
    await batch.ended(id);
    expect(await batch.output(id, 1)).toEqual(["[0,2]"]);
    expect(cardFreed).toHaveBeenCalledOnce();
  });

  it("are waited for while another job holds them, but not while one only wants them", async () => {
    const batch = await useRunner(THREE);
    const gate = batch.gate();
    await batch.submit(gate.shell, granted("0"));
    await batch.submit(batch.gate().shell, granted("2"));
    const wide = await batch.submit(SHOW, { ...ONE, gpus: 3 });
    const [clash, free] = [await batch.submit(SHOW, granted("0")), await batch.submit(SHOW, granted("1"))];
    await batch.ended(free);
    expect((await batch.describe(clash)).statusReason).toMatch(/^Waiting for GPU 0,/);
    gate.open();
    await batch.ended(clash);
    expect([await batch.output(clash), await batch.output(free)]).toEqual([["[0]"], ["[1]"]]);
    expect((await batch.describe(wide)).status).toBe("RUNNABLE");
  });

  it("leave a job without a grant to take every card that it waits for, until it has one", async () => {
    const cardFreed = vi.fn();
    const batch = await useRunner("0:24GB,1:24GB", { cardFreed });
    const gate = batch.gate();
    await batch.submit(batch.gate().shell, { ...ONE, ...run("1") });
    const second = await batch.submit(gate.shell, granted("1"));
    const waiter = await batch.submit(batch.gate().shell, { ...ONE, gpus: 2, ...run("3") });
    await batch.restart();
    expect(Object.fromEntries(batch.runner.takenCards())).toEqual({ 0: "1", 1: "3" });
    gate.open();
    await batch.ended(second);
    expect(cardFreed).not.toHaveBeenCalled();
    await batch.runner.terminateJob({ jobId: waiter, reason: "cancelled" });
    expect(Object.fromEntries(batch.runner.takenCards())).toEqual({ 0: "1" });
    expect(cardFreed).toHaveBeenCalledOnce();
  });

  it("alone may be on a card that is avoided", async () => {
    const avoided = new Set([0]);
    const batch = await useRunner("0:24GB", { avoided });
    const waiter = await batch.submit(SHOW, ONE);
    await batch.ended(await batch.submit(SHOW, granted("0")));
    batch.runner.placeWaiting();
    expect((await batch.describe(waiter)).status).toBe("RUNNABLE");
    avoided.clear();
    batch.runner.placeWaiting();
    expect((await batch.ended(waiter)).status).toBe("SUCCEEDED");
  });

  it("are refused if the machine lacks them, or the nodes cannot share them", async () => {
    const batch = await useRunner(THREE);
    await expect(batch.submit(SHOW, granted("1,5"))).rejects.toThrow(/SLOTWISE_CARDS="1,5": .* no GPU "5"/);
    await expect(batch.submit(SHOW, { ...granted("0,1,2"), nodes: 2 })).rejects.toThrow(/2 nodes cannot share 3 GPUs/);
  });
});

describe("a multi-node job", () => {
  const variables = ["NODE_INDEX", "NUM_NODES", "MAIN_NODE_INDEX", "MAIN_NODE_PRIVATE_IPV4_ADDRESS"];
  const SHOW_NODE = `echo ${variables.map((name) => `$AWS_BATCH_JOB_${name}`).join(" ")} $CUDA_VISIBLE_DEVICES; echo $SLOTWISE_MASTER_PORT`;

  it("gets GPUs for all nodes at once, and a port of its own", async () => {
    const batch = await useRunner("0:24GB,1:24GB");
    const [holder, nodes] = [batch.gate(), batch.gate()];
    await batch.submit(holder.shell, { gpus: 1, queue: "gpu-24gb" });
    const id = await batch.submit(`${SHOW_NODE}; ${nodes.shell}`, { nodes: 2, gpus: 1, queue: "gpu-24gb" });
    const other = await batch.submit(`${SHOW_NODE}; ${nodes.shell}`, { nodes: 3 });
    await nodes.reached(3);
    expect((await batch.describe(id)).status).toBe("RUNNABLE");
    holder.open();
    await nodes.reached(5);
    const said = (job: string, node: number) =>
      batch.until(() => batch.output(job, node).then((lines) => lines.length === 2 && lines));
    const [main, child, stranger] = await Promise.all([said(id, 0), said(id, 1), said(other, 2)]);
    expect([main[0], child[0], stranger[0]]).toEqual(["0 2 0 127.0.0.1 0", "1 2 0 127.0.0.1 1", "2 3 0 127.0.0.1"]);
    expect(child[1]).toBe(main[1]);
    expect(stranger[1]).not.toBe(main[1]);
  });

  it("goes on without a dead child, until the main node decides and stops the rest", async () => {
    const batch = await useRunner();
    const [main, children] = [batch.gate(), batch.gate()];
    const shell = `if [ $AWS_BATCH_JOB_NODE_INDEX = 0 ]; then ${main.shell}; fi; ${children.shell}`;
    const id = await batch.submit(shell, { nodes: 3, jobName: "team", parameters: { slotwiseRun: "9" } });
    await children.reached(2);
    process.kill(-batch.leaderOf(id, 1).pid, "SIGKILL");
    expect(await batch.ended(`${id}#1`)).toMatchObject({
      status: "FAILED",
      statusReason: expect.stringMatching(/^Host EC2/),
      jobName: "team",
      parameters: { slotwiseRun: "9" },
      nodeDetails: { nodeIndex: 1, isMainNode: false },
    });
    expect((await batch.describe(id)).status).toBe("RUNNING");
    main.open(0);
    expect((await batch.ended(id)).status).toBe("SUCCEEDED");
    expect((await batch.describe(`${id}#2`)).statusReason).toBe("The main node has ended");
    expect(await batch.describe(`${id}#3`)).toBeUndefined();
  });
});
