import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pMap from "p-map";
import { createClient } from "../client/index.ts";
import { until } from "./measure.ts";

/** A scheduler whose queue is closed until `open`, so that submitting is no part of what is timed. */
export interface Running {
  add(shell: string, count: number): Promise<void>;
  open(slots: number): Promise<void>;
  stop(): Promise<void>;
}

export interface Scheduler {
  name: string;
  /** For one so slow that the usual number would take too long. */
  rounds?: number;
  /** Undefined when it is not installed. */
  version(): string | undefined;
  start(folder: string): Promise<Running>;
}

export const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));

export function versionOf(program: string, ...args: string[]): string | undefined {
  const { stdout, stderr } = spawnSync(program, args, { encoding: "utf8" });
  return /\d+\.\d+\.\d+/.exec(`${stdout}${stderr}`)?.[0];
}

export async function end(daemon: ChildProcess): Promise<void> {
  if (daemon.kill()) await once(daemon, "exit");
}

export async function startSlotwise(home: string, gpus = "none") {
  const env = { ...process.env, SLOTWISE_HOME: home, SLOTWISE_URL: undefined };
  const daemon = spawn(process.execPath, [CLI, "serve", "--gpus", gpus], { env, stdio: "ignore" });
  await until(() => existsSync(join(home, "server.json")));
  const client = createClient({ home, env: {} });
  await client.groups.pause("default");
  return {
    client,
    env,
    pid: daemon.pid,
    async add(shell: string, count: number): Promise<void> {
      await pMap(Array.from({ length: count }), () => client.runs.submit({ shell, cwd: home }), { concurrency: 2 });
    },
    async open(parallel: number): Promise<void> {
      await client.groups.set("default", { parallel, paused: false });
    },
    stop: () => end(daemon),
  };
}

export const slotwise: Scheduler = {
  name: "Slotwise",
  version: () => versionOf(process.execPath, CLI, "--version"),
  start: startSlotwise,
};

export const pueue: Scheduler = {
  name: "pueue",
  version: () => versionOf("pueue", "--version"),
  async start(folder) {
    const config = join(folder, "pueue.yml");
    writeFileSync(config, JSON.stringify({ shared: { pueue_directory: folder, runtime_directory: folder } }));
    const daemon = spawn("pueued", ["--config", config], { stdio: "ignore" });
    const run = (...args: string[]): unknown =>
      execFileSync("pueue", ["--config", config, ...args], { stdio: "ignore" });
    await until(() => spawnSync("pueue", ["--config", config, "pause"]).status === 0);
    return {
      async add(shell, count) {
        for (let added = 0; added < count; added++) run("add", "--", shell);
      },
      async open(slots) {
        run("parallel", String(slots));
        run("start");
      },
      stop: () => end(daemon),
    };
  },
};

export const taskSpooler: Scheduler = {
  name: "task-spooler",
  version: () => versionOf("tsp", "-V"),
  async start(folder) {
    const env = { ...process.env, TS_SOCKET: join(folder, "socket"), TMPDIR: folder };
    const run = (...args: string[]): unknown => execFileSync("tsp", args, { env, stdio: "ignore" });
    // It cannot pause, so a first job keeps its one slot until the queue is opened.
    const gate = join(folder, "gate");
    execFileSync("mkfifo", [gate]);
    run("cat", gate);
    return {
      async add(shell, count) {
        for (let added = 0; added < count; added++) run("sh", "-c", shell);
      },
      async open(slots) {
        writeFileSync(gate, "");
        run("-S", String(slots));
      },
      stop: async () => void run("-K"),
    };
  },
};
