import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { serve } from "../processes.ts";
import { clientOf, type Setting } from "../setting.ts";

const PATIENTLY = { timeout: 60_000 };

export function upgradeSuite({ released, today, scratch }: Setting): void {
  it("carries on with one job running, one waiting for its card, and a queue behind them", async () => {
    const [home, cwd] = [join(scratch, "upgrade-home"), join(scratch, "upgrade-work")];
    mkdirSync(cwd);
    // A job fails if another has the card. It also ends when its folder is removed.
    const onCard = 'mkdir card || exit 9; until [ -e go ] || [ ! -d "$PWD" ]; do sleep 0.1; done; rmdir card';
    const spec = { shell: onCard, cwd, gpus: 1 };

    const kill = await serve(released, home);
    onTestFinished(async () => void (await kill()));
    const old = clientOf(released, home);
    await old.groups.set("default", { parallel: 2 });
    await old.runs.submit(spec);
    await expect.poll(() => old.runs.get("1"), PATIENTLY).toMatchObject({ status: "running" });
    await old.runs.submit(spec);
    await expect
      .poll(() => old.runs.get("2"), PATIENTLY)
      .toMatchObject({ attempts: [{ jobs: [{ jobId: expect.any(String) }] }] });
    await old.runs.submit({ ...spec, count: 2, maxConcurrent: 1 });
    const refused = spawnSync(process.execPath, [today.cli, "serve", "--gpus", "none"], {
      env: { SLOTWISE_HOME: home },
      encoding: "utf8",
      ...PATIENTLY,
    });
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("already running") });
    await kill();

    const stop = await serve(today, home);
    onTestFinished(async () => void (await stop()));
    const client = clientOf(today, home);
    await client.groups.set("default", { parallel: 4 });
    await client.runs.submit(spec);
    expect(await client.gpus.list()).toMatchObject([{ index: 0, run: "1" }]);
    expect((await client.runs.get("4")).status).toBe("queued");
    writeFileSync(join(cwd, "go"), "");
    for (const id of ["1", "2", "3.0", "3.1", "4"]) {
      await expect
        .poll(() => client.runs.get(id), PATIENTLY)
        .toMatchObject({ status: "succeeded", attempts: [{ number: 1 }] });
    }
  });
}
