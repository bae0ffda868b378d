import { execFileSync } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { uptime } from "node:os";
import { codeOf } from "../service-error.ts";

// What the operating system says about processes: from /proc where there is one, otherwise from ps.

/** A job's wrapper, which leads its session and process group. */
export interface Leader {
  pid: number;
  /** Tells a process from a later one with its id. */
  birth: string;
  /** On the clock of `processTime`. */
  startedAt: number;
}

export interface Process extends Leader {
  parent: number;
  group: number;
  session: number;
  zombie: boolean;
  /** In the middle of `exec`, when its environment reads as empty. */
  loading: boolean;
}

export const HAS_PROC = existsSync("/proc/self/stat");
const buffer = Buffer.allocUnsafe(64 * 1024);
export const BOOT_ID = HAS_PROC ? readProc("sys/kernel/random/boot_id").trim() : "";
const TICK_MILLISECONDS = 10;

/** From what a wrapper wrote about itself: the boot id and its /proc stat line, or its start time from ps. */
export function leaderIn(pid: number, description: string): Leader {
  if (!HAS_PROC) return { pid, ...psBirth(description.trim().split(/\s+/)) };
  const gap = description.indexOf(" ");
  return { pid, ...procBirth(statFields(description), description.slice(0, gap)) };
}

/** A time of day, as start times are counted. */
export function processTime(at: number): number {
  return HAS_PROC ? uptime() * 1_000 - (Date.now() - at) : at;
}

export function isRunning(leader: Leader): boolean {
  const found = processOf(leader.pid);
  return found?.birth === leader.birth && !found.zombie;
}

/** Whether there is such a process, even if `/proc` hides it for being another user's. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !processOf(pid)?.zombie;
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** How many processes the kernel has killed for memory since boot, where it tells. */
export function countOomKills(): number | undefined {
  const count = /^oom_kill (\d+)/m.exec(readProc("vmstat"))?.[1];
  return count === undefined ? undefined : Number(count);
}

export function allProcesses(): Process[] {
  return HAS_PROC ? listedPids().flatMap((pid) => processOf(pid) ?? []) : askPs(["-ax"]);
}

export function listedPids(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

export function processOf(pid: number): Process | undefined {
  if (!HAS_PROC) return send(pid, 0) ? askPs(["-p", String(pid)])[0] : undefined;
  // Most ids that are asked about are gone, and an exception costs more than this call.
  const stat = existsSync(`/proc/${pid}`) && readProc(`${pid}/stat`);
  if (!stat) return undefined;
  const field = statFields(stat);
  // A thread, which /proc does not list but answers for.
  if (field(38) === "-1") return undefined;
  return {
    pid,
    parent: Number(field(4)),
    group: Number(field(5)),
    session: Number(field(6)),
    // When only the first thread has ended, the others still hold the card.
    zombie: field(3) === "Z" && Number(field(20)) <= 1,
    loading: field(23) !== "0" && field(26) === "0",
    ...procBirth(field, BOOT_ID),
  };
}

/** Signals a process, or with a negative id a group. False if there was nothing of ours to signal. */
export function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch (error) {
    if (codeOf(error) === "ESRCH" || codeOf(error) === "EPERM") return false;
    throw error;
  }
}

/** A file under /proc, or nothing if it is gone or another user's. */
export function readProc(name: string): string {
  let file: number | undefined;
  try {
    file = openSync(`/proc/${name}`, "r");
    let text = "";
    for (let size = readSync(file, buffer); size > 0; size = readSync(file, buffer))
      text += buffer.toString("latin1", 0, size);
    return text;
  } catch (error) {
    // Any other failure, such as too many open files, must not pass for a dead process.
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(codeOf(error) ?? "")) return "";
    throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Numbered as in proc(5). */
type StatFields = (number: number) => string | undefined;

function statFields(stat: string): StatFields {
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (number) => fields[number - 3];
}

function procBirth(field: StatFields, bootId: string): Omit<Leader, "pid"> {
  return { birth: `${bootId} ${field(22)}`, startedAt: Number(field(22)) * TICK_MILLISECONDS };
}

function psBirth(words: string[]): Omit<Leader, "pid"> {
  const birth = words.join(" ");
  return { birth, startedAt: Date.parse(`${birth} UTC`) };
}

function askPs(selection: string[]): Process[] {
  const columns = ["pid", "ppid", "pgid", "stat", "lstart"].flatMap((column) => ["-o", `${column}=`]);
  let report: string;
  try {
    report = execFileSync("/bin/ps", [...selection, ...columns], { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" } });
  } catch (error) {
    // ps exits with 1 when nothing matches.
    if ((error as { status?: number }).status === 1) return [];
    throw error;
  }
  return report
    .trim()
    .split("\n")
    .map((line) => {
      const words = line.trim().split(/\s+/);
      const [pid = 0, parent = 0, group = 0] = words.map(Number);
      const zombie = words[3]?.[0] === "Z";
      return { pid, parent, group, session: group, zombie, loading: false, ...psBirth(words.slice(4)) };
    });
}
