import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { codeOf } from "../service-error.ts";

// What the operating system says about processes: from /proc where there is one, otherwise from ps.

/** A job's wrapper, which leads its session and process group. `birth` tells it from a later process with its id. */
export interface Leader {
  pid: number;
  birth: string;
}

interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
  zombie: boolean;
  birth: string;
}

const HAS_PROC = existsSync("/proc/self/stat");
const BOOT_ID = HAS_PROC ? readText("/proc/sys/kernel/random/boot_id").trim() : "";

/** From what a wrapper wrote about itself: the boot id and its /proc stat line, or its start time from ps. */
export function birthIn(description: string): string {
  if (!HAS_PROC) return description.trim().replace(/\s+/g, " ");
  const gap = description.indexOf(" ");
  return parseStat(description.slice(gap + 1), description.slice(0, gap)).birth;
}

export function isRunning(leader: Leader): boolean {
  const found = processOf(leader.pid);
  return found?.birth === leader.birth && !found.zombie;
}

/** Whether any process of the job is left. Without `thorough` only its process group counts, which is much cheaper. */
export function hasSurvivors(leader: Leader, thorough: boolean): boolean {
  const groupExists = send(-leader.pid, 0);
  if ((!groupExists && !thorough) || isSuperseded(leader)) return false;
  const family = familyOf(leader);
  // A group that the table does not show yet is younger than the table.
  return family.some((member) => !member.zombie) || (groupExists && family.length === 0);
}

/** Signals the job's process group, and whatever has left the group but not the job, as `timeout` and `torchrun` do. */
export function signalAll(leader: Leader, signal: NodeJS.Signals): void {
  if (isSuperseded(leader)) return;
  const strays = familyOf(leader).filter((member) => member.group !== leader.pid);
  for (const target of [-leader.pid, ...strays.map((member) => member.pid)]) send(target, signal);
}

/** The processes under each list of leaders, from one look at the table. */
export function pidsOf(jobs: Leader[][]): number[][] {
  const table = jobs.length > 0 ? processTable() : [];
  return jobs.map((leaders) =>
    leaders.flatMap((leader) => (isSuperseded(leader) ? [] : familyOf(leader, table).map(({ pid }) => pid))),
  );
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
  const count = /^oom_kill (\d+)/m.exec(HAS_PROC ? readText("/proc/vmstat") : "")?.[1];
  return count === undefined ? undefined : Number(count);
}

/** An id is not reused while its group or session has members, so another owner means that the job is gone. */
function isSuperseded(leader: Leader): boolean {
  if (!leader.birth.startsWith(BOOT_ID)) return true;
  return (processOf(leader.pid)?.birth ?? leader.birth) !== leader.birth;
}

function familyOf(leader: Leader, table = processTable()): Process[] {
  const family = new Set(table.filter(({ group, session }) => group === leader.pid || session === leader.pid));
  for (const member of family) {
    for (const other of table) if (other.parent === member.pid) family.add(other);
  }
  return [...family];
}

let lastTable = { processes: [] as Process[], goodUntil: 0 };

/** Where reading it is slow, it is kept for a moment, so that stopping many jobs does not read it for each. */
function processTable(): Process[] {
  const began = performance.now();
  if (began < lastTable.goodUntil) return lastTable.processes;
  const processes = HAS_PROC
    ? readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && processOf(Number(name))) || [])
    : askPs(["-ax"]);
  const cost = performance.now() - began;
  lastTable = { processes, goodUntil: processes.length > 500 ? began + 4 * cost : 0 };
  return processes;
}

function processOf(pid: number): Process | undefined {
  if (!HAS_PROC) return send(pid, 0) ? askPs(["-p", String(pid)])[0] : undefined;
  const stat = readText(`/proc/${pid}/stat`);
  return stat ? parseStat(stat, BOOT_ID) : undefined;
}

function parseStat(stat: string, bootId: string): Process {
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [parent = 0, group = 0, session = 0] = fields.slice(1, 4).map(Number);
  return {
    pid: Number.parseInt(stat, 10),
    parent,
    group,
    session,
    zombie: fields[0] === "Z",
    birth: `${bootId} ${fields[19]}`,
  };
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
      return { pid, parent, group, session: group, zombie: words[3]?.[0] === "Z", birth: words.slice(4).join(" ") };
    });
}

/** Whether there was anything of ours to signal. */
function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch (error) {
    if (codeOf(error) === "ESRCH" || codeOf(error) === "EPERM") return false;
    throw error;
  }
}

function readText(file: string): string {
  try {
    return readFileSync(file, "latin1");
  } catch (error) {
    // Any other failure, such as too many open files, must not pass for a dead process.
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(codeOf(error) ?? "")) return "";
    throw error;
  }
}
