import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { checkNode, judgeRoom } from "../../cli/doctor/machine.ts";
import { systemClock } from "../../local/clock.ts";
import { DAY, MINUTE } from "../../shared/contract/units.ts";
import { problem, runCheck, warning } from "../../shared/rules/finding.ts";
import { doctorAt } from "../shared/usecases/health/deployment.ts";
import { cli } from "../support/cli.ts";
import { withoutCards } from "../support/faults.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";
import { RARELY, useSchedules } from "../support/schedules.ts";

const like = (text) => expect.stringContaining(text);

/** On a machine whose nvidia-smi is this script, or that has none. How full its disk is, is not up to the test. */
async function doctor(home, nvidiaSmi?: string) {
  const PATH = temporaryFolder();
  if (nvidiaSmi) writeFileSync(join(PATH, "nvidia-smi"), `#!/bin/sh\n${nvidiaSmi}\n`, { mode: 0o755 });
  const result = await doctorAt(undefined, home, { PATH });
  return { ...result, troubles: result.troubles.filter((trouble) => trouble !== "disk warning") };
}

const cards = (...sizes) => sizes.map((size, index) => `echo '${index}, GPU-${index}, ${size}, NVIDIA L4'`).join("\n");

describe("doctor on this machine", () => {
  it("checks what it can without a scheduler, passes nothing else, and makes no folder", async () => {
    const home = join(temporaryFolder(), "home");
    const { status, troubles, of } = await doctor(home);
    expect([status, troubles]).toEqual([1, ["scheduler problem", "jobs unknown", "groups unknown", "firings unknown"]]);
    expect(of("scheduler")[0].mend).toContain("slotwise serve --detach");
    expect(existsSync(home)).toBe(false);
  });

  it("finds a home folder that is open to others, damaged, too new or a file", async () => {
    const home = temporaryFolder();
    const [server, format] = [join(home, "server.json"), join(home, "format.json")];
    writeFileSync(server, "{");
    chmodSync(server, 0o644);
    chmodSync(home, 0o777);
    writeFileSync(format, '{"format":99}');
    const { of } = await doctor(home);
    expect(of("home").map(({ mend }) => mend)).toEqual([like("Upgrade"), `\`chmod 700 ${home}\``, like("new token")]);
    expect(of("scheduler")[0].summary).toContain("not JSON");
    writeFileSync(format, "null");
    expect((await doctor(home)).of("home")[0].summary).toContain("damaged");
    expect((await doctor(format)).of("home")).toMatchObject([{ status: "problem", summary: like("not a folder") }]);
  });

  it("compares the scheduler's GPUs with nvidia-smi's", async () => {
    const { home } = await useLocal({ gpus: "0:24GB:l4,1:80GB:a100,2:24GB" });
    expect(await doctor(home, cards(23034, 81920, 23034))).toMatchObject({ status: 0, healthy: true, troubles: [] });
    expect(await doctor(home, cards(23034, 81920, 23034, 23034))).toMatchObject({
      status: 0,
      troubles: ["gpus warning"],
    });
    for (const script of [cards(23034, 81920), cards(23034, 23034, 23034), "echo NVML mismatch >&2; exit 18"]) {
      expect(await doctor(home, script)).toMatchObject({ status: 1, troubles: ["gpus problem"] });
    }
    expect(await doctor(home)).toMatchObject({ status: 1, troubles: ["gpus unknown"] });
  });

  it("minds a paused group only while a run is queued in it", async () => {
    const { home, client, submit, untilStatus } = await useLocal();
    await client.groups.set("train", { paused: true });
    await submit({ command: ["true"], group: "train", hold: true });
    expect((await doctor(home)).troubles).toEqual([]);
    await untilStatus(await submit({ command: ["true"], group: "train" }), "queued");
    const { status, stdout } = await cli(["doctor"], { home });
    expect(status).toBe(1);
    expect(stdout).toMatch(/^problem +groups +Group train is paused.*\n +→ `slotwise group resume train`/m);
  });

  it("warns of a job that has long held a slot without a GPU", async () => {
    const world = { skew: 0 };
    const clock = { ...systemClock, now: () => Date.now() + world.skew };
    const h = await useLocal({ gpus: "0:24GB", wrap: withoutCards, clock });
    await h.client.groups.set("default", { parallel: 2 });
    await h.untilStatus(await h.submit({ command: h.gate().command, gpus: 1 }), "running");
    const id = await h.submit({ command: ["true"], gpus: 1 });
    await h.until(async () => (await h.run(id)).attempts[0]?.jobs[0]?.jobId);
    world.skew = 31 * MINUTE;
    expect((await doctor(h.home, cards(23034))).of("jobs")).toMatchObject([
      { status: "warning", summary: like(`Run ${id} `) },
    ]);
  });

  it("follows a schedule from a failed firing through its pause to its recovery", async () => {
    const { h, world } = await useSchedules();
    const { home, client } = h;
    await client.tasks.add("sound", { command: ["true"] });
    await client.schedules.set("nightly", { ...RARELY, resolver: "pick", pauseAfterFailures: 2 });
    const fire = async (task) => {
      world.pick = () => task;
      world.skew += MINUTE;
      await client.schedules.fire("nightly");
      await h.local.idle();
      return (await doctor(home)).of("firings");
    };
    expect(await fire("missing")).toMatchObject([
      { status: "problem", summary: like("missing"), mend: like("fire nightly") },
    ]);
    expect(await fire("missing")).toMatchObject([{ status: "problem", mend: like("resume nightly") }]);
    await client.schedules.resume("nightly");
    expect(await fire("sound")).toMatchObject([{ status: "warning", mend: like("A later firing") }]);
    world.skew += DAY;
    expect((await doctor(home)).troubles).toEqual([]);
  });

  it("knows an old Node and a full disk", () => {
    const versions = ["18.20.8", "20.9.0", "20.20.0", "100.0.0"];
    expect(versions.map((version) => checkNode(version)[0].status)).toEqual(["problem", "problem", "ok", "ok"]);
    expect([100, 2_000, 50_000].map((free) => judgeRoom(free, "/home").status)).toEqual(["problem", "warning", "ok"]);
    expect(judgeRoom(100, "/home").mend).toMatch(/--retention.*\/home\/output or \/home\/objects/);
  });

  it("cuts a long list short without losing its worst", async () => {
    const findings = await runCheck("jobs", () => [
      ...Array(500).fill(warning("slow", "wait")),
      problem("stuck", "mend"),
    ]);
    expect([findings.length, findings[0].summary, findings[10].summary]).toEqual([11, "stuck", like("491 more")]);
  });
});
