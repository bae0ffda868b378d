import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Log } from "../../shared/contract/telemetry.ts";
import { SECOND } from "../../shared/contract/units.ts";
import { killGroup, logSaid, timedOutAfter } from "./resolver-source.ts";

/** `broken` says that the process is of no further use. */
type Reply = { names: string[] } | { payload: string } | { error: string; broken?: boolean };

// Text, because the CLI is one bundle. The watchdog is a thread so that it also ends a resolver that spins after the
// scheduler was killed.
const PROGRAM = `
import { Worker } from "node:worker_threads";
const [url, parent] = process.argv.slice(1);
const watchdog = "setInterval(() => process.ppid === " + parent + " || process.kill(-process.pid, 'SIGKILL'), 500)";
new Worker(watchdog, { eval: true, execArgv: [] });
// Libraries send messages of their own to a parent that seems to listen.
const send = process.send.bind(process);
Object.assign(process, { send: undefined, execArgv: [] });
const failure = (error) => ({ error: String(error?.message ?? error) });
process.on("uncaughtException", (error) => send({ ...failure(error), broken: true }));
const resolvers = await import(url);
process.on("message", async ({ name, payload }) => {
  try {
    const firing = JSON.parse(payload);
    process.env.SLOTWISE_FIRING_ID = firing.id;
    send({ payload: JSON.stringify(await resolvers[name](firing)) ?? "null" });
  } catch (error) {
    send(failure(error));
  }
});
send({ names: Object.keys(resolvers).filter((name) => name !== "default" && typeof resolvers[name] === "function") });
`;

/** A process that has imported the resolvers' module and, like a Lambda's, answers one call at a time. */
export class ResolverProcess {
  private readonly child: ChildProcess;
  private readonly ended: Promise<void>;
  private settle: ((reply: Reply) => void) | undefined;
  alive = true;

  constructor(file: string, env: NodeJS.ProcessEnv, log: Log) {
    const args = ["--input-type=module", "--eval", PROGRAM, pathToFileURL(file).href, String(process.pid)];
    // Its own process group, so that whatever it starts can be stopped with it.
    this.child = spawn(process.execPath, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe", "ipc"] });
    for (const input of [this.child.stdout, this.child.stderr]) {
      if (input) createInterface({ input }).on("line", (line) => logSaid(log, "a resolver", line));
    }
    this.child.on("message", (reply: Reply) => this.receive(reply));
    this.ended = new Promise((resolve) => {
      const end = (error: string): void => {
        this.receive({ error, broken: true });
        resolve();
      };
      this.child.on("error", (error) => end(error.message));
      this.child.on("exit", (code, signal) => end(`its process exited with ${signal ?? `status ${code}`}`));
    });
  }

  /** The process's next reply: first the names that it has loaded, then the answer to each `request`. */
  reply(seconds: number, request?: { name: string; payload: string }): Promise<Reply> {
    const timedOut = { error: timedOutAfter(seconds), broken: true };
    const timer = setTimeout(() => this.receive(timedOut), seconds * SECOND);
    const reply = new Promise<Reply>((resolve) => {
      this.settle = resolve;
    });
    if (request) this.child.send(request);
    return reply.finally(() => clearTimeout(timer));
  }

  stop(): Promise<void> {
    if (this.alive) killGroup(this.child.pid);
    this.alive = false;
    return this.ended;
  }

  private receive(reply: Reply): void {
    if ("error" in reply && reply.broken) void this.stop();
    this.settle?.(reply);
    this.settle = undefined;
  }
}
