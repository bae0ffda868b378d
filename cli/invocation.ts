import { AsyncLocalStorage } from "node:async_hooks";
import type { Variables } from "../client/home.ts";
import { currentFolder } from "./process-text.ts";

export interface Output {
  write(text: string): unknown;
  once?(event: "drain", listener: () => void): unknown;
  fd?: number;
  isTTY?: boolean;
  columns?: number;
  rows?: number;
}

/** What one use of the CLI takes from its process. */
export interface Surroundings {
  env: Variables;
  /** Absolute, or "." with a `cwdFault`. Take paths from it with `absolutePath`. */
  cwd: string;
  /** Why the current folder has no usable path. Only what needs one is refused. */
  cwdFault?: string;
  stdin: () => AsyncIterable<Uint8Array>;
  stdout: Output;
  stderr: Output;
}

export interface Invocation extends Surroundings {
  args: string[];
  json: boolean;
  url?: string;
  context?: string;
  /** Aborted when the command is over. */
  ended?: AbortSignal;
  /** Where the token that is sent came from, unless that is the home folder. */
  tokenSource?: string;
  exitStatus: number;
}

const current = new AsyncLocalStorage<Invocation>();

let ofProcess: Invocation = { ...processSurroundings(), args: [], json: false, exitStatus: 0 };

export function invoke<T>(invocation: Invocation, work: () => T): T {
  if (invocation.stdout !== process.stdout) return current.run(invocation, work);
  // A process has only one use of its own, and tracking it would slow every promise of `serve`.
  ofProcess = invocation;
  return work();
}

/** The use of the CLI that the calling code is part of. */
export function invocation(): Invocation {
  return current.getStore() ?? ofProcess;
}

export function processSurroundings(): Surroundings {
  const { env, stdout, stderr } = process;
  return { env, ...currentFolder(), stdin: () => process.stdin, stdout, stderr };
}
