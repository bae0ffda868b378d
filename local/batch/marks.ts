import { createHash, randomUUID } from "node:crypto";
import { processOf, readProc } from "./processes.ts";

// A mark in the environment tells a job's processes when nothing else does. Job ids would not do: homes share them.

/** Lists the marks of the jobs that a process is part of. There are several if a job has started a scheduler. */
export const MARKS_VARIABLE = "SLOTWISE_JOB_MARKS";

const IN_ENVIRONMENT = new RegExp(`(?:^|\0)${MARKS_VARIABLE}=([^\0]*)`);

/** A new node's mark, and its value of the variable. */
export function newMark(jobsFolder: string): { mark: string; marks: string } {
  const home = createHash("sha256").update(jobsFolder).digest("hex").slice(0, 8);
  const mark = `${home}-${randomUUID()}`;
  // If a job restarted its own scheduler, later jobs are still not part of it.
  const outer = ownMarks().filter((other) => !other.startsWith(home));
  return { mark, marks: [...outer, mark].join(",") };
}

export function isMark(text: string): boolean {
  return /^[0-9a-f]{8}-[0-9a-f-]{36}$/.test(text);
}

function ownMarks(): string[] {
  return process.env[MARKS_VARIABLE]?.split(",").filter(Boolean) ?? [];
}

/** Undefined if it cannot be told just now. */
export function marksOf(pid: number): string[] | undefined {
  let environment = readProc(`${pid}/environ`);
  if (!environment) {
    if (processOf(pid)?.loading) return undefined;
    environment = readProc(`${pid}/environ`);
  }
  return IN_ENVIRONMENT.exec(environment)?.[1]?.split(",") ?? [];
}
