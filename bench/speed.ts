import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { allProcesses, readProc } from "../local/batch/processes.ts";
import { median, medianOf, milliseconds, printTable, until } from "./measure.ts";
import { CLI, pueue, type Running, type Scheduler, slotwise, startSlotwise, taskSpooler } from "./schedulers.ts";
import { slurm } from "./slurm.ts";

const ROUNDS = 3;
const GAPS = 40;
const DRAINED = 200;
const MANY = 10_000;

/** The jobs themselves write down the time, so that no scheduler's own report is taken on trust. */
function stamps(folder: string) {
  const file = join(folder, "stamps");
  writeFileSync(file, "");
  const read = (): number[] => (readFileSync(file, "utf8").match(/\d+\n/g) ?? []).map((line) => Number(line) / 1e6);
  return {
    shell: `date +%s%N >>${file}`,
    first: (count: number): Promise<number[]> =>
      until(() => read().length >= count, 100).then(() => read().slice(0, count)),
  };
}

/** Median milliseconds from one job's last act to the next one's first, on one slot. */
async function idleTime(
  running: Running,
  folder: string,
  queued: number,
  beforeOpening?: () => Promise<void>,
): Promise<number> {
  const { shell, first } = stamps(folder);
  await running.add(`${shell}; sleep 0.02; ${shell}`, queued);
  await beforeOpening?.();
  await running.open(1);
  const times = await first(2 * (GAPS + 1));
  return median(Array.from({ length: GAPS }, (_, job) => (times[2 * job + 2] ?? 0) - (times[2 * job + 1] ?? 0)));
}

async function drainRate(running: Running, folder: string): Promise<number> {
  const { shell, first } = stamps(folder);
  await running.add(shell, DRAINED);
  const opened = Date.now();
  await running.open(4);
  return DRAINED / ((Math.max(...(await first(DRAINED))) - opened) / 1_000);
}

/** Each round has a folder in `scratch`, which stays: ext4 is slow to make files just after it has deleted many. */
async function using<R extends Running, T>(
  scratch: string,
  start: (folder: string) => Promise<R>,
  work: (running: R, folder: string) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(scratch, "round-"));
  const running = await start(folder);
  return work(running, folder).finally(running.stop);
}

export async function comparePeers(scratch: string): Promise<void> {
  const rows: (string | number)[][] = [["Scheduler", "Idle time of a freed slot, ms", "Jobs a second, 4 slots"]];
  for (const { name, version, start, rounds = ROUNDS } of [slotwise, pueue, taskSpooler, slurm] satisfies Scheduler[]) {
    if (version() === undefined) {
      rows.push([name, "not installed", ""]);
      continue;
    }
    const idle = await medianOf(rounds, () =>
      using(scratch, start, (running, folder) => idleTime(running, folder, 100)),
    );
    rows.push([`${name} ${version()}`, idle, await medianOf(rounds, () => using(scratch, start, drainRate))]);
  }
  printTable("Beside its peers", rows);
}

/** Of the scheduler and its spawner. The pages of Node itself, which they share, are counted twice. */
function peakMebibytes(scheduler: number | undefined): number {
  return allProcesses()
    .filter(({ pid, parent }) => pid === scheduler || parent === scheduler)
    .reduce((sum, { pid }) => sum + Number(/VmHWM:\s*(\d+)/.exec(readProc(`${pid}/status`))?.[1]) / 1024, 0);
}

function commandTime(args: string[], env?: NodeJS.ProcessEnv): Promise<number> {
  return medianOf(9, () => milliseconds(() => execFileSync(process.execPath, args, { env, stdio: "ignore" })));
}

export async function measureLongQueues(scratch: string): Promise<void> {
  const bareNode = await commandTime(["-e", ""]);
  const rows: (string | number)[][] = [["Measure", "Result"]];
  const few = await using(scratch, startSlotwise, (running, folder) => idleTime(running, folder, 100));
  await using(scratch, startSlotwise, async (running, folder) => {
    const many = await idleTime(running, folder, MANY, async () => {
      rows.push([
        "`status` with 10,000 single runs queued, in bare Nodes",
        (await commandTime([CLI, "status"], running.env)) / bareNode,
      ]);
    });
    rows.push(["Idle time with 10,000 queued, against 100", many / few]);
    rows.push(["Peak memory with 10,000 single runs queued, MiB", peakMebibytes(running.pid)]);
  });
  await using(scratch, startSlotwise, async ({ client, env, pid }) => {
    const submit = [CLI, "run", "--count", String(MANY), "--", "true"];
    rows.push([
      "`run --count 10000`, ms",
      await milliseconds(() => execFileSync(process.execPath, submit, { env, stdio: "ignore" })),
    ]);
    // An edit reaches every run, so it ends only when all of them are stored.
    await client.runs.edit("1", { set: { priority: 1 } });
    rows.push(["`status` with that sweep queued, in bare Nodes", (await commandTime([CLI, "status"], env)) / bareNode]);
    rows.push(["Cancelling it, s", (await milliseconds(() => client.runs.cancel("1"))) / 1_000]);
    rows.push(["Peak memory meanwhile, MiB", peakMebibytes(pid)]);
  });
  printTable(`Long queues (a bare Node takes ${Math.round(bareNode)} ms)`, rows);
}
