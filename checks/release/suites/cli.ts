import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { runNode } from "../processes.ts";
import { clientOf, type Setting, useScheduler } from "../setting.ts";

const PIPELINE = `
steps:
  prepare: { shell: 'echo 7 >"$SLOTWISE_OUTPUT/n"' }
  report: { after: [prepare], shell: 'cat "$SLOTWISE_PIPELINE_OUTPUT/prepare/n"' }`;

const DECLARATIONS = `
groups: { declared: { parallel: 2 } }
tasks: { declared: { command: ["true"] } }
schedules: { declared: { every: 30d, task: declared } }`;

/** Jobs outlive their scheduler, so this one also ends when its folder is removed. */
const ENDLESS = 'echo started; while [ -d "$PWD" ]; do sleep 1; done';

export function cliSuite({ released, today, scratch }: Setting): void {
  const [home, cwd] = [join(scratch, "cli-home"), join(scratch, "cli-work")];
  beforeAll(() => void mkdirSync(cwd));
  useScheduler(today, home);

  /** The stdout of the words, and of any further arguments that have spaces in them. */
  async function exits(expected: number, words: string, ...rest: string[]): Promise<string> {
    const { status, stdout, stderr } = await runNode([released.cli, ...words.split(" "), ...rest], cwd, home);
    expect(status, `slotwise ${words}\n${stdout}${stderr}`).toBe(expected);
    return stdout.trim();
  }
  const slotwise = (words: string, ...rest: string[]) => exits(0, words, ...rest);

  it("runs a job, and shows it", async () => {
    const id = await slotwise("run --name greeting --gpus 1 --timeout 1h --env WHO=you --shell", 'echo "hello $WHO"');
    expect(await slotwise(`logs ${id} --follow`)).toBe("hello you");
    expect(await slotwise(`wait ${id}`)).toContain("succeeded");
    expect(await slotwise(`show ${id}`)).toMatch(/status +succeeded/);
    expect(await slotwise(`status ${id}`)).toMatch(/succeeded +greeting/);
  });

  it("says why part of a sweep failed, and reruns it with a new variable", async () => {
    const id = await slotwise("run --sweep n=1,2 --seed --shell", '[ "$SLOTWISE_PARAM_N" = 1 ] || exit "$((3 - FIX))"');
    await exits(1, `wait ${id}`);
    expect(await slotwise(`why ${id}`)).toContain("exit code 3");
    expect(await slotwise(`status ${id} --status failed`)).toContain(`${id}.1`);
    await slotwise(`env set --run ${id} FIX=3`);
    expect(await slotwise(`rerun ${id}`)).toContain("Requeued 1 run");
    expect(await slotwise(`wait ${id}`)).toContain("2 succeeded");
  });

  it("runs a pipeline in an uploaded folder", async () => {
    writeFileSync(join(cwd, "pipeline.yaml"), PIPELINE);
    const id = await slotwise("run --file pipeline.yaml --upload .");
    await slotwise(`wait ${id}`);
    expect(await slotwise(`logs ${id}.report`)).toBe("7");
    expect(await slotwise(`show ${id}`)).toContain("report");
  });

  it("holds, edits and releases a run", async () => {
    await slotwise("group set paused --parallel 2");
    await slotwise("group pause paused");
    const id = await slotwise("run --group paused -- echo before");
    await slotwise(`hold ${id}`);
    await slotwise(`edit ${id} --priority 5 -- echo after`);
    await slotwise("group resume paused");
    expect(JSON.parse(await slotwise(`show ${id} --json`))).toMatchObject({ status: "held", spec: { priority: 5 } });
    await slotwise(`release ${id}`);
    expect(await slotwise(`logs ${id} --follow`)).toBe("after");
  });

  it("shows and cancels a run that waits for the GPU", async () => {
    await slotwise("group set cards --parallel 2 --gpus 1");
    const holder = await slotwise("run --group cards --shell", ENDLESS);
    await clientOf(released, home).runs.logs(holder, { follow: true }).next();
    const waiter = await slotwise("run --group cards --name waiter -- true");
    expect(await slotwise("status")).toMatch(/(queued|starting) +waiter/);
    expect(await slotwise(`why ${waiter}`)).toContain(waiter);
    await slotwise(`cancel ${waiter}`);
    await slotwise(`cancel ${holder}`);
    expect((await exits(1, `wait ${holder} ${waiter}`)).match(/^\d+ +cancelled/gm)).toHaveLength(2);
  });

  // A run that never started is done with when `cancel` answers. Another might have "only just ended".
  it("cleans a run, and then is refused it", async () => {
    const id = await slotwise("run --hold -- true");
    await slotwise(`cancel ${id}`);
    expect(await slotwise(`clean ${id}`)).toContain("Removed 1 run");
    await exits(2, `show ${id}`);
  });

  it("manages groups, limits and variables", async () => {
    await slotwise("group set spare --parallel 3 --retries 1");
    await slotwise("limit set licences 4");
    await slotwise("env set --group spare DATA=/mnt/data");
    expect(await slotwise("group list")).toMatch(/spare +0\/3/);
    expect(await slotwise("limit list")).toMatch(/licences +0\/4/);
    expect(await slotwise("env list --group spare")).toContain("/mnt/data");
    await slotwise("env unset --group spare DATA");
    await slotwise("limit remove licences");
    await slotwise("group remove spare");
  });

  it("saves a task, and fires a schedule of it", async () => {
    const task = await slotwise("task add train --tag prod -- echo trained");
    expect(await slotwise("task list --tag prod")).toContain(task);
    expect(await slotwise("task show train")).toContain("trained");
    await slotwise("schedule add monthly --every 30d --latest-tag prod --overlap skip");
    const { runId } = JSON.parse(await slotwise("schedule fire monthly --json"));
    expect(await slotwise(`logs ${runId} --follow`)).toBe("trained");
    expect(await slotwise("schedule show monthly")).toMatch(/manual +started/);
    await slotwise("schedule pause monthly");
    expect(await slotwise("schedule list")).toContain("paused");
    await slotwise("schedule remove monthly");
  });

  it("applies a file", async () => {
    writeFileSync(join(cwd, "slotwise.yaml"), DECLARATIONS);
    expect((await slotwise("apply slotwise.yaml")).match(/created/gi)).toHaveLength(3);
    expect(await slotwise("apply slotwise.yaml")).not.toMatch(/created|updated/i);
  });

  // The other findings are about this machine, and about the home folder, whose format may be newer.
  it("gets the scheduler's findings for the doctor", async () => {
    const { findings } = JSON.parse((await runNode([released.cli, "doctor", "--json"], cwd, home)).stdout);
    for (const check of ["scheduler", "jobs", "groups", "firings"]) {
      expect(findings).toContainEqual(expect.objectContaining({ check, status: "ok" }));
    }
  });

  it("stops the scheduler", async () => {
    await slotwise("stop");
    await exits(3, "status");
  });
}
