import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { createClient } from "../../client/index.ts";
import { BUILT_CLI, spawnCli } from "../../test/support/cli.ts";
import { temporaryFolder } from "../../test/support/jobs.ts";

/** The built CLI and its scheduler, in processes of their own. */
export function useMachine(home = join(temporaryFolder(), "home")) {
  const cwd = temporaryFolder();
  const env = { PATH: process.env.PATH, SLOTWISE_HOME: home };
  let server: ChildProcess;
  let printed = "";

  function start(...args: string[]) {
    const child = spawn(process.execPath, [BUILT_CLI, ...args], { cwd, env });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }

  /** Starts a scheduler without waiting for it. */
  function launch() {
    server = start("serve", "--gpus", "none", "--port", "0");
    printed = "";
    for (const stream of [server.stdout, server.stderr]) {
      stream.on("data", (text) => {
        printed = (printed + text).slice(-100_000);
      });
    }
  }

  return {
    cwd,
    home,
    client: createClient({ home, env: {} }),
    cli: (...args: string[]) => spawnCli(args, { home, cwd }),
    start,
    launch,
    pid: () => server.pid,
    printed: () => printed,
    async serve() {
      launch();
      await until(() => {
        if (server.exitCode !== null) throw new Error(`serve exited ${server.exitCode}: ${printed}`);
        return printed.includes(`pid ${server.pid},`);
      });
    },
    async kill() {
      if (!server.kill("SIGKILL")) throw new Error(`serve had already ended: ${printed}`);
      await once(server, "exit");
    },
  };
}

/** What other processes do leaves no event to await here, so this asks until the answer is truthy. */
export async function until<T>(check: () => T | Promise<T>, seconds = 120): Promise<T> {
  const deadline = performance.now() + seconds * 1000;
  for (let pause = 5; performance.now() < deadline; pause = Math.min(pause + 1, 100)) {
    const answer = await check();
    if (answer) return answer;
    await sleep(pause);
  }
  throw new Error(`Gave up after ${seconds} s waiting for ${check}`);
}

export function linesOf(file: string): string[] {
  return readFileSync(file, { encoding: "utf8", flag: "a+" }).split("\n").filter(Boolean);
}

/** Resident memory, or 0 once the process has gone. */
export function mebibytesOf(pid: number): number {
  const rss = execFileSync("sh", ["-c", 'ps -o rss= -p "$0" || true', String(pid)], { encoding: "utf8" });
  return Math.round(Number(rss) / 1024);
}
