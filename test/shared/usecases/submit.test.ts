import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Harness, startHarness, useLocal } from "../../support/local.ts";
import { setGroup } from "../../support/runs.ts";

describe("bad input", () => {
  let h: Harness;
  beforeAll(async () => {
    h = await startHarness({ gpus: "0:16GB,1:48GB" });
    await h.client.limits.set("licence", 2);
    await setGroup(h, "pair", { parallel: 2 });
  });
  afterAll(() => h.close());
  const command = ["true"];

  it.each<[object, string]>([
    [{ command, group: "pari" }, 'unknown group "pari". Did you mean "pair"? Known groups: default, pair.'],
    [{ command, gpu: 1 }, 'unknown field "gpu". Did you mean "gpus"?'],
    [{ command, env: { AWS_BATCH_JOB_ID: "1" } }, "env.AWS_BATCH_JOB_ID: this variable is reserved"],
    [{ command, env: { SLOTWISE_SLOT: "1" } }, "env.SLOTWISE_SLOT: this variable is reserved"],
    [{ command: ["echo", "x".repeat(8000)] }, "over Batch's size limit of 8192"],
    [{ command, sweep: { text: ["short", "x".repeat(8000)] } }, "over Batch's size limit of 8192"],
    [{}, "there is nothing to run"],
    [{ command, shell: "true" }, "either `command` or `shell`"],
    [
      { command, timeout: "soon" },
      'timeout: expected a duration such as 90, 90s, 1h30m or 7d, from 0.001s to 365d, not "soon"',
    ],
    [{ command, seed: 42 }, "seed: expected true or false (a fixed seed goes in seedBase), not 42"],
    [{ command, gpuMemory: "200GB" }, "gpuMemory: no GPU class has 200 GB. The largest is"],
    [{ command, gpuMemory: "40GB", gpus: 2 }, "gpus: no host has 2 such GPUs. The most is 1."],
    [{ command, gpuMemory: "8GB", gpus: 0 }, "gpus: 0 cannot go with `gpuMemory`"],
    [{ command, cpus: 4000 }, "cpus: no host that fits has 4000 CPUs"],
    [{ command, memory: "900TB" }, "memory: no host that fits has"],
    [{ command, retryMemory: ["900TB"] }, "retryMemory: memory: no host"],
    [{ command, limits: { license: 1 } }, 'unknown limit "license". Did you mean "licence"?'],
    [{ command, limits: { licence: 3 } }, "weight 3 is over the limit's size, 2"],
    [{ command, after: ["77"] }, "after: there is no run 77"],
    [
      { command: ["echo", "{{param.lr}}"], params: { rate: 1 } },
      "{{param.lr}}: unknown parameter. Known parameters: rate.",
    ],
    [{ command, params: { "a.b": 1, a_b: 2 } }, "would both become SLOTWISE_PARAM_A_B"],
    [
      { command, count: 101, sweep: { a: [...Array(100).keys()] } },
      "10100 runs, and one submission makes at most 10000",
    ],
    [{ command, secrets: { TOKEN: "ssm:/token" } }, "secrets.TOKEN: this scheduler takes file:/PATH"],
    [{ command, count: 10_000, after: Array(11).fill("1") }, "110000 dependencies in all"],
    [{ command, nodes: 2, spot: true }, "Batch does not run multi-node jobs on Spot"],
    [
      { group: "pair", parties: { guest: { command }, host: { command, replicas: 2 } } },
      'needs 3 slots for the parties guest, host, but group "pair" has 2',
    ],
    [
      { steps: { ok: { command }, a: { command, after: ["b"] }, b: { command, after: ["a"] } } },
      "there is a cycle: a after b after a",
    ],
    [
      { steps: { prepare: { command }, train: { command, after: ["prepar"] } } },
      'steps.train.after: unknown step "prepar". Did you mean "prepare"?',
    ],
    [{ steps: { ok: { command }, wide: { command, slots: 3 } } }, "steps.wide: slots: the run needs 3 slots"],
  ])("refuses case %# by its cause, and stores nothing", async (spec, message) => {
    await expect(h.submit(spec)).rejects.toThrow(message);
    expect(await h.client.runs.list()).toEqual([]);
  });

  it("warns of a placeholder in a shell line, and names its variable", async () => {
    const { warnings } = await h.client.runs.preview({ shell: "echo {{param.lr}} {{.Go}}", sweep: { lr: [1, 2] } });
    expect(warnings).toEqual(['{{param.lr}} is not filled in a shell line; write "$SLOTWISE_PARAM_LR" there']);
  });

  it("never repeats a secret that was given in place of its reference", async () => {
    const refusal = await h.submit({ command, secrets: { TOKEN: "hunter2" } }).catch((error) => error.message);
    expect(refusal).toContain("secrets.TOKEN: expected a reference");
    expect(refusal).not.toContain("hunter2");
  });
});

it("submits once for a key, however many ask at once, and refuses the key with another spec", async () => {
  const h = await useLocal();
  const submit = (word: string) => h.client.runs.submit({ command: ["echo", word] }, { key: "nightly" });
  const ids = new Set((await Promise.all(Array.from({ length: 8 }, () => submit("a")))).map(({ id }) => id));
  expect(ids.size).toBe(1);
  const [id = ""] = ids;
  await expect(submit("b")).rejects.toThrow(`already used for run ${id}`);
  expect((await h.ended(id)).attempts).toHaveLength(1);

  await h.until(async () => (await h.client.runs.clean()).changed === 1);
  expect(await submit("a")).toEqual({ id });
  expect(await h.client.runs.list()).toEqual([]);
});

it("lays the request over the task, and the task over the group", async () => {
  const h = await useLocal();
  await setGroup(h, "g", { timeout: "1h", retries: 2, image: "base" });
  const spec = { command: ["true"], group: "g", retries: 3, image: "task", env: { A: "task", B: "task" } };
  const task = await h.call("addTask", { body: { name: "train", ...spec } });
  const run = await h.run(await h.submit({ task: task.id, image: "request", env: { B: "request" } }));
  expect(run.spec).toMatchObject({
    name: "train",
    timeout: 3600,
    retries: 3,
    image: "request",
    env: { A: "task", B: "request" },
  });
});
