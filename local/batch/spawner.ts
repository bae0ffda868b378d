import { type ChildProcess, spawn } from "node:child_process";

// A fork of the scheduler would copy the page tables of all its memory, and hold up its one thread meanwhile. So a small
// process does the forking. It keeps no state that matters: a wrapper outlives it, and is then followed by its claim.

export interface SpawnRequest {
  file: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  /** Takes the child's stdout, appended. */
  logFile: string;
}

/** Each but `started` is the last. `abandoned` says nothing of the child, which may be running or never have started. */
export type SpawnEvent =
  | { kind: "started"; pid: number }
  | { kind: "failed"; message: string }
  | { kind: "exited"; code: number | null }
  | { kind: "abandoned"; cause: string };

type Listener = (event: SpawnEvent) => void;

/**
 * Text, because the CLI is one bundle. It first closes what `serve` inherited without close-on-exec, so that no job
 * gets that; on macOS, libuv sees to it. It ends when the scheduler does, as only their channel keeps it alive.
 */
const PROGRAM = `
const { spawn } = require("node:child_process");
const fs = require("node:fs");
// Set here, where a Node that does not know the flag goes on.
require("node:v8").setFlagsFromString("--no-opt");
const [INFO, CLOSE_ON_EXEC] = ["/proc/self/fdinfo/", 0o2000000];
for (const name of fs.existsSync(INFO) ? fs.readdirSync(INFO) : []) {
  if (name <= 2 || !fs.existsSync(INFO + name)) continue;
  const [, flags] = /^flags:\\s*(\\d+)/m.exec(fs.readFileSync(INFO + name, "latin1"));
  if (!(parseInt(flags, 8) & CLOSE_ON_EXEC)) fs.closeSync(Number(name));
}
process.on("message", ({ id, file, args, cwd, env, logFile }) => {
  const tell = (event) => process.send({ id, event }, () => {});
  const fail = ({ message }) => tell({ kind: "failed", message });
  let log;
  try {
    log = fs.openSync(logFile, "a");
    const child = spawn(file, args, { cwd, env, detached: true, stdio: ["ignore", log, "ignore"] });
    child.on("error", fail).on("exit", (code) => tell({ kind: "exited", code })).unref();
    if (child.pid) tell({ kind: "started", pid: child.pid });
  } catch (error) {
    fail(error);
  } finally {
    if (log !== undefined) fs.closeSync(log);
  }
});
`;

/** The fewer threads and the less memory it has, the quicker it forks. */
const FLAGS = ["--v8-pool-size=1", "--max-semi-space-size=1"];

class Spawner {
  isAlive = true;
  private readonly child: ChildProcess;
  private readonly listeners = new Map<number, Listener>();
  private lastId = 0;

  constructor() {
    this.child = spawn(process.execPath, [...FLAGS, "--eval", PROGRAM], {
      argv0: "slotwise-spawner",
      cwd: "/",
      env: { ...process.env, NODE_OPTIONS: undefined },
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    this.child.on("message", ({ id, event }: { id: number; event: SpawnEvent }) => this.tell(id, event));
    this.child.on("error", ({ message }) => this.end({ kind: "failed", message }));
    this.child.on("exit", (code, signal) => this.end({ kind: "abandoned", cause: signal ?? `status ${code}` }));
    this.child.unref();
    this.child.channel?.unref();
  }

  spawn(request: SpawnRequest, listener: Listener): void {
    this.listeners.set(++this.lastId, listener);
    // If this cannot be sent, the process has ended or never began, and its own event says which.
    if (this.child.connected) this.child.send({ id: this.lastId, ...request }, () => undefined);
  }

  private tell(id: number, event: SpawnEvent): void {
    const listener = this.listeners.get(id);
    if (event.kind !== "started") this.listeners.delete(id);
    listener?.(event);
  }

  private end(event: SpawnEvent): void {
    this.isAlive = false;
    for (const id of [...this.listeners.keys()]) this.tell(id, event);
  }
}

let current: Spawner | undefined;

/** This process's one spawner, which is started if it has not been, or has died. */
export function spawner(): Spawner {
  if (!current?.isAlive) current = new Spawner();
  return current;
}
