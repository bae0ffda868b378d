import { isUtf8 } from "node:buffer";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { PassThrough, type Readable } from "node:stream";
import { quote } from "../../shared/contract/errors.ts";
import { type ResolverInput, scheduleBounds } from "../../shared/contract/schema/schedule.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { SECOND } from "../../shared/contract/units.ts";
import {
  type Answer,
  killGroup,
  logSaid,
  type ResolverSource,
  type SourceOptions,
  timedOutAfter,
} from "./resolver-source.ts";

const MOST_LOGGED_BYTES = 64 * 1024;
/** Only a process that has left the group can hold the output open for longer. */
const DRAIN_MILLISECONDS = 100;

// Descriptor 3 closes when the scheduler dies, however it does, and the first line then ends the group. `cat` turns
// Node's socket into a pipe, without which /dev/stdin cannot be opened.
const WRAPPER = `
{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &
exec 3<&-
cat 2>/dev/null | /bin/sh -c "$1"
`;

interface Call {
  answer: Promise<Answer>;
  stop(error: string): Promise<Answer>;
}

/** A shell command that is started for each call, gets the firing on stdin, and prints its answer. */
export function commandSource(name: string, command: string, options: SourceOptions): ResolverSource {
  const calls = new Set<Call>();
  return {
    names: [name],
    call(_name, payload) {
      const call = startCall(name, command, payload, options);
      calls.add(call);
      return call.answer.finally(() => calls.delete(call));
    },
    close: () => Promise.all([...calls].map((call) => call.stop("the scheduler was stopped"))),
  };
}

function startCall(name: string, command: string, payload: string, { timeoutSeconds, log, env }: SourceOptions): Call {
  const { id }: ResolverInput = JSON.parse(payload);
  const child = spawn("/bin/sh", ["-c", WRAPPER, "sh", command], {
    env: { ...env, SLOTWISE_FIRING_ID: id },
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  let failure: string | undefined;
  const stop = (error: string): Promise<Answer> => {
    failure ??= error;
    if (child.exitCode === null && child.signalCode === null) killGroup(child.pid);
    return answer;
  };
  const timer = setTimeout(stop, timeoutSeconds * SECOND, timedOutAfter(timeoutSeconds));
  child.on("error", (error) => stop(error.message));
  child.on("exit", () => {
    clearTimeout(timer);
    killGroup(child.pid);
    const hangUp = (): void => void child.stdio.map((stream) => stream?.destroy());
    // A late timer comes before the reads that are due, and an immediate after them.
    setTimeout(() => setImmediate(hangUp), DRAIN_MILLISECONDS).unref();
  });

  let printed = Buffer.alloc(0);
  child.stdout?.on("data", (chunk: Buffer) => {
    if (failure) return;
    printed = Buffer.concat([printed, chunk]);
    const most = scheduleBounds.definitionBytes;
    if (printed.length > most) void stop(`it printed more than ${most / 1024} KB on stdout`);
  });
  const lastWords = child.stderr && logLines(child.stderr, `the resolver ${name}`, log);
  // A command need not read its input.
  child.stdin?.on("error", () => undefined).end(`${payload}\n`);

  const answer = new Promise((resolve) => child.on("close", resolve)).then(async (): Promise<Answer> => {
    clearTimeout(timer);
    const said = await lastWords;
    if (failure) return { error: failure };
    if (child.exitCode === 0) return answerIn(printed);
    return { error: `it exited with ${child.signalCode ?? `status ${child.exitCode}`}${said ? `: ${said}` : ""}` };
  });
  return { answer, stop };
}

/** Resolves with the last line, which is where most programs say why they failed. */
function logLines(output: Readable, speaker: string, log: Log): Promise<string> {
  const input = new PassThrough();
  const lines = createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY });
  lines.on("line", (line) => logSaid(log, speaker, line));
  let [room, tail] = [MOST_LOGGED_BYTES, Buffer.alloc(0)];
  output.on("data", (chunk: Buffer) => {
    if (room > 0) input.write(chunk.subarray(0, room));
    room -= chunk.length;
    tail = Buffer.concat([tail, chunk]).subarray(-2_000);
  });
  output.on("close", () => input.end());
  return new Promise((resolve) => {
    lines.on("close", () => {
      if (room < 0) log.warn(`${speaker} printed more than ${MOST_LOGGED_BYTES / 1024} KB on stderr; the rest is lost`);
      resolve(
        tail
          .toString()
          .trim()
          .split(/[\r\n]/)
          .at(-1) ?? "",
      );
    });
  });
}

function answerIn(printed: Buffer): Answer {
  if (!isUtf8(printed)) return { error: "what it printed on stdout is not UTF-8" };
  // This also takes off a byte order mark.
  const text = printed.toString().trim();
  if (text === "" || isJson(text)) return { payload: text };
  if (/^[\p{L}\p{N}_][^\s"]*$/u.test(text)) return { payload: JSON.stringify(text) };
  return {
    error: `it printed ${quote(text)}, which is not JSON. Print only the answer on stdout, and logs on stderr.`,
  };
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
