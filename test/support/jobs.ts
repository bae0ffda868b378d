import { execFileSync } from "node:child_process";
import {
  closeSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  watch,
  writeFileSync,
  writeSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { membersOf, signalAll } from "../../local/batch/family.ts";
import type { Runner } from "../../local/batch/runner.ts";
import type { Log } from "../../shared/contract/telemetry.ts";

const PATIENCE_MILLISECONDS = 20_000;
/** Not every change is logged, so a condition is also looked at this often. */
const FALLBACK_MILLISECONDS = 50;

/** A folder that is removed when the current test ends. */
export function temporaryFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "slotwise-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** Holds real jobs at a FIFO in `folder`. Each `open` lets one of them end, now or when it arrives. */
export function createGate(folder: string) {
  const [fifo, arrivals] = [join(folder, "fifo"), join(folder, "arrivals")];
  execFileSync("mkfifo", [fifo]);
  writeFileSync(arrivals, "");
  // Held open for reading too, so that neither side blocks in open and nothing written is lost.
  const writer = openSync(fifo, "r+");
  // One small read takes one whole code, however many jobs are reading.
  const shell = `exec <'${fifo}'; echo "$$" >>'${arrivals}'; code=$(dd bs=4 count=1 2>/dev/null); exit \${code:-99}`;
  const pids = () => readFileSync(arrivals, "utf8").split("\n").filter(Boolean).map(Number);
  return {
    /** For a spec's `shell`; put other commands before it. */
    shell,
    command: ["sh", "-c", shell],
    open: (exitCode = 0) => void writeSync(writer, String(exitCode).padEnd(4)),
    /** The processes that have reached the gate so far. */
    pids,
    /** Resolves once `count` jobs have reached the gate in all. */
    reached: (count = 1) =>
      new Promise<number[]>((resolve) => {
        const look = () => {
          if (pids().length < count) return;
          watcher.close();
          resolve(pids());
        };
        const watcher = watch(arrivals, { persistent: false }, look);
        look();
      }),
    /** Jobs that are still waiting exit with 99. */
    close: () => closeSync(writer),
  };
}

/** A log that keeps its lines, and a way to await a condition that is checked again after each. */
export function recordingLog(also?: Log) {
  const lines: { level: keyof Log; message: string; fields?: Record<string, unknown> }[] = [];
  const waiters = new Set<() => void>();
  const wake = () => {
    for (const waiter of waiters) waiter();
  };
  const writer = (level: keyof Log) => (message: string, fields?: Record<string, unknown>) => {
    lines.push({ level, message, fields });
    also?.[level](message, fields);
    if (process.env.SLOTWISE_DEBUG) console.log(level, message);
    wake();
  };

  async function until<T>(
    check: () => T | Promise<T>,
    what = () => String(check),
  ): Promise<Exclude<NonNullable<T>, false>> {
    const deadline = performance.now() + PATIENCE_MILLISECONDS;
    while (performance.now() < deadline) {
      let waiter = () => {};
      const changed = new Promise<void>((resolve) => {
        waiter = resolve;
      });
      waiters.add(waiter);
      const timer = setTimeout(waiter, FALLBACK_MILLISECONDS);
      try {
        const answer = await check();
        if (answer) return answer as Exclude<NonNullable<T>, false>;
        await changed;
      } finally {
        waiters.delete(waiter);
        clearTimeout(timer);
      }
    }
    const tail = lines.slice(-30).map(({ level, message }) => `  ${level}: ${message}`);
    throw new Error(`Gave up waiting for ${what()}\nThe log ends:\n${tail.join("\n")}`);
  }

  const log: Log = { info: writer("info"), warn: writer("warn"), error: writer("error") };
  return { log, lines, until, wake };
}

/** Kills what a closed runner has left running. */
export async function killJobs(runner: Runner): Promise<void> {
  // A wrapper that was only just spawned needs a moment to say who it is.
  const started = runner.liveJobs().filter((job) => job.status === "RUNNING").length;
  if (runner.hosts().length < started) await new Promise((resolve) => setTimeout(resolve, 50));
  for (const { claimFile } of runner.hosts()) signalAll(membersOf(claimFile), "SIGKILL");
}
