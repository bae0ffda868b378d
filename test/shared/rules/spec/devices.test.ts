import { afterAll, beforeAll, expect, it } from "vitest";
import { type Harness, startHarness } from "../../../support/local.ts";
import { setGroup } from "../../../support/runs.ts";

let h: Harness;
beforeAll(async () => {
  h = await startHarness({ gpus: "0:16GB,1:48GB,2:48GB" });
  await setGroup(h, "default", { parallel: 4 });
});
afterAll(() => h.close());

const preview = (spec: object) => h.client.runs.preview({ command: ["true"], ...spec });
const naming = (devices: string) => ({ env: { CUDA_VISIBLE_DEVICES: devices } });

it.each<[object, string]>([
  [{ parties: { a: { gpus: 2 }, b: { gpus: 2 } } }, "its parties need 4 GPUs at once, and this machine has 3 that fit"],
  [{ parties: { a: { gpuMemory: "40GB", replicas: 3 } } }, "need 3 GPUs at once, and this machine has 2 that fit"],
  [{ nodes: 4, gpus: 1 }, "its nodes need 4 GPUs at once"],
  [naming("7"), "this machine has no GPU 7. Its GPUs: 0,1,2."],
  [{ ...naming("0"), gpuMemory: "40GB" }, "GPU 0 lacks the memory or type asked for. These fit: 1,2."],
  [{ ...naming("0, 1"), gpus: 1 }, "it names 2 GPUs, but `gpus` is 1"],
  [{ sweep: { lr: "1e-3,1e-4" } }, 'sweep.lr: expected a list such as [a, b], not "1e-3,1e-4"'],
])("refuses %j at submit", async (spec, message) => {
  await expect(preview(spec)).rejects.toThrow(message);
});

it.each([
  { parties: { a: { gpuMemory: "40GB", replicas: 2 }, b: { gpus: 1 } } },
  naming("0,2"),
  { ...naming("2"), gpuMemory: "40GB" },
  naming("{{slot}}"),
  { sweep: { size: ["1,2"] } },
])("accepts %j", async (spec) => {
  expect((await preview(spec)).runs).toBe(1);
});
