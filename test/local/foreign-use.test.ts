import { describe, expect, it, onTestFinished, vi } from "vitest";
import { attribute } from "../../local/cards/attribution.ts";
import { NvidiaSmi } from "../../local/cards/nvidia-smi.ts";
import { CardWatcher } from "../../local/cards/watcher.ts";
import { recordingLog } from "../support/jobs.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";
import { fakeNvidiaSmi } from "./fake-nvidia-smi.ts";

const WATCHING = { gpus: "0:24GB,1:24GB", foreignUse: 1024 };
/** Above any id that Linux or macOS gives out. */
const HIDDEN = 5_000_000;

function useNvidiaSmi(...used) {
  const smi = fakeNvidiaSmi();
  smi.show(used);
  vi.stubEnv("PATH", smi.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
  return smi;
}

async function useMachine(options = {}) {
  const dispatches = [];
  const onInvoke = (name, event) => name === "reconciler" && event.work?.kind === "pool" && dispatches.push(event);
  const slotwise = await useLocal({ ...WATCHING, onInvoke, ...options });
  const cards = () => slotwise.services.machine.cards();
  const inspect = () => slotwise.services.machine.inspect();
  const avoided = () => cards().flatMap(({ index, isAvoided }) => (isAvoided ? index : []));
  /** A job on card 0 that no grant knows of. */
  async function occupy() {
    const { runner } = slotwise.local;
    const gate = slotwise.gate();
    const containerProperties = { command: gate.command, resourceRequirements: [{ type: "GPU", value: "1" } as const] };
    await runner.registerJobDefinition({ jobDefinitionName: "old", type: "container", containerProperties });
    const parameters = { slotwiseRun: "99" };
    await runner.submitJob({ jobName: "old", jobQueue: "gpu-24gb", jobDefinition: "old", parameters });
    const [pid] = await gate.reached();
    const end = () => {
      gate.open();
      return slotwise.until(() => slotwise.local.runner.liveJobs().length === 0);
    };
    return { pid, end };
  }
  return { slotwise, dispatches, cards, inspect, avoided, occupy };
}

/** So that a job has only just ended, however slow the machine is. */
function stopClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

describe("the machine", () => {
  it("avoids a card from the start, and dispatches when it is back", async () => {
    const smi = useNvidiaSmi(1023, 1024);
    const { slotwise, dispatches, inspect, avoided } = await useMachine();
    expect(avoided()).toEqual([1]);
    smi.show([1023, 3]);
    await inspect();
    expect(avoided()).toEqual([]);
    await slotwise.until(() => dispatches.length > 0);
    expect(dispatches[0]).toEqual({ work: { kind: "pool", id: "cards" } });
    expect(slotwise.lines.map(({ message }) => message).filter((line) => line.startsWith("GPU"))).toEqual([
      "GPU 1 is avoided: other programs use 1 GB of it",
      "GPU 1 is back: other programs use 3 MB of it",
    ]);
  });

  it("knows an earlier scheduler's job from the start, and never takes its memory for a stranger's", async () => {
    const smi = useNvidiaSmi(0, 0);
    const { slotwise, dispatches, cards, inspect, avoided, occupy } = await useMachine();
    const { pid, end } = await occupy();
    smi.show([9_000, 0], [[0, pid, 8_000]]);
    let first: unknown;
    const onInvoke = (name, event) => {
      first ??= services.machine.cards();
      if (name === "reconciler" && event.work?.kind === "pool") dispatches.push(event);
    };
    let services: any;
    await slotwise.restart({ onInvoke, wrap: (plain) => (services = plain) });
    expect(first).toMatchObject([{ takenBy: "99", isAvoided: false }, { takenBy: undefined }]);
    stopClock();
    await end();
    expect((await inspect()).get(0)).toEqual({ usedMemory: 9_000, utilization: 37, foreignMemory: 0 });
    expect(cards()[0]).toMatchObject({ takenBy: undefined, isAvoided: false });
    await slotwise.until(() => dispatches.length > 0);
    vi.setSystemTime(Date.now() + 6_000);
    await inspect();
    expect(avoided()).toEqual([0]);
  });

  it("notices a stranger beside a job", async () => {
    const smi = useNvidiaSmi(0, 0);
    const { inspect, avoided, occupy } = await useMachine();
    const { pid } = await occupy();
    smi.show(
      [10_000, 0],
      [
        [0, pid, 8_000],
        [0, process.pid, 2_000],
      ],
    );
    expect((await inspect()).get(0).foreignMemory).toBe(2_000);
    expect(avoided()).toEqual([0]);
  });

  it("is inspected without the flag, as far as nvidia-smi can tell", async () => {
    const smi = useNvidiaSmi();
    const { inspect, avoided } = await useMachine({ foreignUse: undefined });
    smi.show([5_000, "[Insufficient Permissions]", 7], [[0, 1, "[N/A]"]], "[N/A]");
    expect([...(await inspect())]).toEqual([[0, { usedMemory: 5_000, foreignMemory: 5_000 }]]);
    expect(avoided()).toEqual([]);
    smi.script("exit 9");
    expect((await inspect()).size).toBe(0);
  });

  it("refuses the flag where it cannot work", async () => {
    const smi = useNvidiaSmi("[N/A]", "[N/A]");
    await expect(useLocal(WATCHING)).rejects.toThrow(/^--foreign-use: .* memory in use on GPU 0,1/);
    await expect(useLocal({ ...WATCHING, gpus: "none" })).rejects.toThrow(/^--foreign-use: .* no GPUs/);
    smi.script("echo Driver/library version mismatch; exit 18");
    await expect(useLocal(WATCHING)).rejects.toThrow(/^--foreign-use: nvidia-smi failed: .*mismatch/);
    vi.stubEnv("PATH", temporaryFolder());
    await expect(useLocal(WATCHING)).rejects.toThrow(/^--foreign-use: nvidia-smi is not on the PATH/);
  });
});

describe("polling", () => {
  async function useWatcher(foreignUse) {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const { log, lines } = recordingLog();
    const cards = [{ index: 0, memory: 24_576 }];
    const watcher = new CardWatcher({ cards, log, foreignUse, tenantsSince: () => [], cardIsBack: () => {} });
    onTestFinished(() => {
      watcher.close();
      vi.useRealTimers();
    });
    await watcher.start();
    const poll = async () => {
      vi.advanceTimersToNextTimer();
      await watcher.inspect();
    };
    return { watcher, lines, poll };
  }

  it("keeps a card's state while nvidia-smi fails, and says so once", async () => {
    const smi = useNvidiaSmi(2_048);
    const { watcher, lines, poll } = await useWatcher(1024);
    smi.script("exit 9");
    await poll();
    await poll();
    expect([...watcher.avoided]).toEqual([0]);
    expect(lines.filter(({ level }) => level === "warn")).toHaveLength(1);
    smi.show([0]);
    await poll();
    expect([...watcher.avoided]).toEqual([]);
  });

  it("needs the flag", async () => {
    useNvidiaSmi(2_048);
    await useWatcher(undefined);
    expect(vi.getTimerCount()).toBe(0);
  });

  it("gives up on an nvidia-smi that hangs", async () => {
    useNvidiaSmi().script("exec sleep 600");
    await expect(new NvidiaSmi(20).usage()).rejects.toThrow(/did not answer/);
  });

  it("reads the other cards when one is lost", async () => {
    const lost = "Unable to determine the device handle for GPU0: 0000:01:00.0: Unknown Error";
    useNvidiaSmi().script(`echo '${lost}'; case $1 in --query-gpu*) echo '1, GPU-1abc, 5, 0';; esac; exit 15`);
    expect([...(await new NvidiaSmi().usage())]).toEqual([[1, { usedMemory: 5, utilization: 0 }]]);
  });
});

describe("with hidden process ids", () => {
  /** The foreign memory at each reading: the job on the card, the memory in use, and that of each listed process. */
  function follow(...readings: [string | undefined, number, Record<number, number>?][]) {
    let previous: any;
    return readings.map(([id, usedMemory, listed]) => {
      const processes =
        listed && Object.entries(listed).map(([pid, memory]) => ({ pid: HIDDEN + Number(pid), memory }));
      const tenants = id ? [{ id, cards: [0], pids: [10] }] : [];
      previous = attribute({ index: 0, usage: { usedMemory, processes }, tenants, previous, isAlive: () => false });
      return previous.foreignMemory;
    });
  }

  it("a process is a stranger if it was there before the job", () => {
    expect(follow([undefined, 500, { 1: 500 }], ["a", 9_000, { 1: 2_000, 2: 7_000 }])).toEqual([500, 2_000]);
  });

  it("a process is a stranger once it outlasts the job, even if the card is never idle", () => {
    expect(follow(["a", 9_000, { 1: 2_000, 2: 7_000 }], ["b", 5_000, { 1: 2_000, 3: 3_000 }])).toEqual([0, 2_000]);
  });

  it("unlisted memory is foreign as far as it was there without a job", () => {
    expect(follow([undefined, 300, {}], ["a", 9_000, {}], [undefined, 4_000, {}])).toEqual([300, 300, 4_000]);
  });

  it("a stranger is not forgotten when the list fails once", () => {
    expect(follow([undefined, 2_000, { 1: 2_000 }], ["a", 9_000], ["a", 9_000, { 1: 2_000 }])).toEqual([
      2_000, 2_000, 2_000,
    ]);
  });
});
