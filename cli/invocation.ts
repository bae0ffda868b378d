import { AsyncLocalStorage } from "node:async_hooks";
import type { Variables } from "../client/home.ts";

export interface Output {
  write(text: string): unknown;
  once?(event: "drain", listener: () => void): unknown;
  isTTY?: boolean;
  columns?: number;
  rows?: number;
}

/** What one use of the CLI takes from its process. */
export interface Surroundings {
  env: Variables;
  cwd: string;
  stdin: () => AsyncIterable<Uint8Array>;
  stdout: Output;
  stderr: Output;
}

export interface Invocation extends Surroundings {
  args: string[];
  json: boolean;
  url?: string;
  exitStatus: number;
}

const current = new AsyncLocalStorage<Invocation>();

export function invoke<T>(invocation: Invocation, work: () => T): T {
  return current.run(invocation, work);
}

/** The use of the CLI that the calling code is part of. Signal handlers are part of none, and get the process. */
export function invocation(): Invocation {
  return current.getStore() ?? { ...processSurroundings(), args: [], json: false, exitStatus: 0 };
}

export function processSurroundings(): Surroundings {
  const { env, stdout, stderr } = process;
  return { env, cwd: process.cwd(), stdin: () => process.stdin, stdout, stderr };
}
