import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { RunView } from "../../../client/index.ts";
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

  it("seeds usage from the runs that it still has, and keeps that when they are cleaned", async () => {
    const home = join(scratch, "seed-home");
    const kill = await serve(released, home);
    onTestFinished(async () => void (await kill()));
    const old = clientOf(released, home);
    const spec = { shell: "sleep 0.1; exit 1", gpus: 1, project: "old" };
    await old.runs.submit({ ...spec, retries: 1, retryDelay: 0 });
    await old.runs.submit({ ...spec, count: 2 });
    let hours = 0;
    for (const id of ["1", "2.0", "2.1"]) {
      await expect.poll(() => old.runs.get(id), PATIENTLY).toMatchObject({ status: "failed" });
      const { attempts } = (await old.runs.get(id)) as RunView;
      for (const { startedAt, endedAt } of attempts.flatMap(({ jobs }) => jobs))
        hours += (Date.parse(endedAt ?? "") - Date.parse(startedAt ?? "")) / 3_600_000;
    }
    await kill();

    const stop = await serve(today, home);
    onTestFinished(async () => void (await stop()));
    const client = clientOf(today, home);
    const report = () => client.call("getUsageReport", { query: { since: "2020-01-01", by: ["user", "project"] } });
    const rows = [{ user: userInfo().username, project: "old", gpuHours: expect.closeTo(hours, 9) }];
    await expect.poll(report, PATIENTLY).toMatchObject({ rows });
    await client.runs.clean();
    expect(await client.runs.list({})).toEqual([]);
    expect(await report()).toMatchObject({ rows });
  });
}
