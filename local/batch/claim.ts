import { readFileSync, statSync, writeFileSync } from "node:fs";
import { HOME_FORMAT } from "../home-format.ts";
import { codeOf } from "../service-error.ts";
import { type Leader, leaderIn } from "./processes.ts";

export interface Exit {
  code: number;
  at: number;
}

/** What a wrapper has written. One of format 1 tells only of `leader` and `exit`. */
export interface TakenClaim {
  state: "taken";
  /** Of the last line. */
  at: number;
  leader: Leader;
  mark?: string;
  /** The job's command, which leads a session of its own, and the shell that waits for it. */
  main?: { pid: number; parent: number };
  exit?: Exit;
  /** The rest of the wrapper outlived that shell, so the exit code will never be known. */
  orphaned: boolean;
}

type Claim = { state: "open" | "void" } | { state: "half-written"; at: number } | TakenClaim;

export function readClaim(file: string): Claim {
  if (!statSync(file, { throwIfNoEntry: false })) return { state: "open" };
  const text = readFileSync(file, "latin1");
  const at = Math.ceil(statSync(file).mtimeMs);
  if (/^format \d+ void\n$/.test(text)) return { state: "void" };
  const [, pid, description = ""] = /^format \d+ pid (\d+) (.*)\n/.exec(text) ?? [];
  if (!pid) return { state: "half-written", at };
  const [, main, parent] = /\nmain (\d+) (\d+)\n/.exec(text) ?? [];
  const code = /\nexit (\d+)\n/.exec(text)?.[1];
  return {
    state: "taken",
    at,
    leader: leaderIn(Number(pid), description),
    mark: /\nmark (\S+)\n/.exec(text)?.[1],
    main: main ? { pid: Number(main), parent: Number(parent) } : undefined,
    exit: code ? { code: Number(code), at } : undefined,
    orphaned: text.includes("\norphaned\n"),
  };
}

/** Takes an open claim away from any wrapper that is still on its way. False if one got there first. */
export function voidClaim(file: string): boolean {
  try {
    writeFileSync(file, `format ${HOME_FORMAT} void\n`, { flag: "wx" });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}
