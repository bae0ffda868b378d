import { totalmem } from "node:os";
import { expect, it, onTestFinished, vi } from "vitest";
import { detectGpus } from "../../local/gpus.ts";
import { recordingLog } from "../support/jobs.ts";
import { useLocal } from "../support/local.ts";
import { logsOf } from "../support/runs.ts";
import { fakeNvidiaSmi } from "./fake-nvidia-smi.ts";

const SHOW = `echo "[\${CUDA_VISIBLE_DEVICES-unset}]"`;

function machine(cards: string, modes = "", listing = "") {
  const { PATH, script } = fakeNvidiaSmi();
  script(`case $1 in
    --query-gpu=index,uuid,memory.total,name) echo '${cards}' ;;
    --query-gpu=index,mig.mode.current) echo '${modes}' ;;
    -L) echo '${listing}' ;;
    *) exit 2 ;;
  esac`);
  return { PATH };
}

const divided = () =>
  machine(
    `0, GPU-aa, [Insufficient Permissions], NVIDIA A100-SXM4-80GB
1, GPU-bb, 23034, NVIDIA L4
2, GPU-cc, 40960, NVIDIA A100-SXM4-40GB
3, GPU-dd, 40960, NVIDIA A100-SXM4-40GB`,
    "0, Enabled\n1, [N/A]\n2, Enabled\n3, Enabled",
    `GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-aa)
  MIG 3g.40gb     Device  0: (UUID: MIG-a0)
  MIG 1g.10gb     Device  1: (UUID: MIG-a1)
GPU 1: NVIDIA L4 (UUID: GPU-bb)
GPU 2: NVIDIA A100-SXM4-40GB (UUID: GPU-cc)
  MIG 1c.2g.10gb Device 0: (UUID: MIG-GPU-cc/1/0)
GPU 3: NVIDIA A100-SXM4-40GB (UUID: GPU-dd)`,
  );

async function serveWith(environment, gpus?: string) {
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value as string);
  onTestFinished(() => void vi.unstubAllEnvs());
  const h = await useLocal({ gpus });
  return async (spec = {}) => {
    const id = await h.submit({ shell: SHOW, ...spec });
    await h.ended(id);
    return (await logsOf(h, id)).trim();
  };
}

it("gives an A10G and a T4 the sizes that they are sold as", async () => {
  const found = await detectGpus(
    recordingLog().log,
    machine("0, GPU-a, 22731, NVIDIA A10G\n1, GPU-b, 15109, Tesla T4"),
  );
  expect(found.map(({ memory }) => memory / 1024)).toEqual([24, 16]);
});

it("takes the memory of a card that tells none from its name, or else from the machine", async () => {
  const { log, lines } = recordingLog();
  const [shared, named] = await detectGpus(
    log,
    machine("0, [N/A], [N/A], Orin (nvgpu)\n1, GPU-b, [N/A], NVIDIA A100 80GB PCIe"),
  );
  expect(Math.abs((shared?.memory as number) - totalmem() / 1024 ** 2)).toBeLessThan(512 + totalmem() / 1024 ** 2 / 10);
  expect([shared?.uuid, named?.memory]).toEqual([undefined, 81_920]);
  expect(lines.map(({ level }) => level)).toEqual(["info", "info"]);
});

it("hands out the MIG slices of a divided card, and not the card", async () => {
  const { log, lines } = recordingLog();
  expect(await detectGpus(log, divided())).toEqual([
    { index: 1, uuid: "GPU-bb", memory: 24_576, type: "l4" },
    { index: 4, uuid: "MIG-a0", memory: 40_960, type: "a100 mig 3g" },
    { index: 5, uuid: "MIG-a1", memory: 10_240, type: "a100 mig 1g" },
    { index: 6, uuid: "MIG-GPU-cc/1/0", memory: 5_120, type: "a100 mig 1c 2g" },
  ]);
  expect(lines.map(({ message }) => message)).toEqual(["GPU 3 is in MIG mode and has no slices to use"]);
});

it.each([
  ["MIG-a1", [5]],
  ["0", [4, 5]],
  ["GPU-bb,MIG-GPU-cc/1/0", [1, 6]],
  ["4", []],
])("keeps to CUDA_VISIBLE_DEVICES=%s among slices", async (CUDA_VISIBLE_DEVICES, indexes) => {
  const found = await detectGpus(recordingLog().log, { ...divided(), CUDA_VISIBLE_DEVICES });
  expect(found.map(({ index }) => index)).toEqual(indexes);
});

it("names a job's slice by its UUID, and shows none to a job without GPUs", async () => {
  const run = await serveWith({ ...divided(), CUDA_VISIBLE_DEVICES: "MIG-a1" });
  expect([await run({ gpus: 1 }), await run()]).toEqual(["[MIG-a1]", "[]"]);
});

it.each([
  [undefined, "none"],
  ["", undefined],
  ["MIG-unknown", undefined],
])("shows a job no card under CUDA_VISIBLE_DEVICES=%j and --gpus %s", async (CUDA_VISIBLE_DEVICES, gpus) => {
  const run = await serveWith({ ...divided(), CUDA_VISIBLE_DEVICES }, gpus);
  expect(await run()).toBe("[]");
});
