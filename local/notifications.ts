import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Log } from "../shared/contract/telemetry.ts";
import type { SnsService } from "../shared/ports/services.ts";

const COMMAND_SECONDS = 60;
const AT_ONCE = 4;

export interface Notifications extends SnsService {
  /** Resolves when every notification so far has been handled. */
  idle(): Promise<unknown>;
}

/** SNS with one subscriber: a shell command that gets each message on stdin. As on SNS, publishing does not wait for it. */
export function createNotifications(command: string | undefined, log: Log): Notifications {
  const lanes: Promise<void>[] = Array(AT_ONCE).fill(Promise.resolve());
  return {
    async publish({ Message = "", MessageStructure }) {
      const message: string = MessageStructure === "json" ? JSON.parse(Message).default : Message;
      if (command === undefined) log.warn("a notification was dropped, because serve has no --notify-command");
      else lanes.push(Promise.resolve(lanes.shift()).then(() => runCommand(command, message, log)));
      return { MessageId: randomUUID() };
    },
    idle: () => Promise.all(lanes),
  };
}

function runCommand(command: string, message: string, log: Log): Promise<void> {
  return new Promise<void>((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", command], { stdio: ["pipe", "ignore", "pipe"], detached: true });
    let complaint = "";
    const timer = setTimeout(() => {
      complaint = `it took more than ${COMMAND_SECONDS} s`;
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    }, COMMAND_SECONDS * 1_000).unref();
    child.on("error", reject).on("exit", () => {
      clearTimeout(timer);
      // Something that it left in the background may hold the pipe open.
      setTimeout(() => child.stderr.destroy(), 100).unref();
    });
    child.on("close", (code, signal) =>
      code === 0 ? resolve() : reject(new Error(`(${signal ?? `exit ${code}`}) ${complaint}`)),
    );
    child.stderr.on("data", (chunk) => {
      complaint = `${complaint}${chunk}`.slice(-500);
    });
    // A command need not read its input.
    child.stdin.on("error", () => undefined).end(`${message}\n`);
  }).catch((error: Error) => log.warn(`the notify command failed: ${error.message.trim()}`));
}
