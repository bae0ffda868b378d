import { allProcesses, listedPids, type Process, processOf, readProc } from "./processes.ts";

// Linux gives out ids in rising order, so the processes since some moment are found without reading all the others.

/** A moment in the giving out of ids. */
export interface Cursor {
  lastPid: number;
  /** Since boot, and perhaps a little out of date. It tells whether the ids can have gone full circle. */
  forks: number;
}

const PID_MAX = Number(readProc("sys/kernel/pid_max"));
const FORKS_KEPT_MILLISECONDS = 50;
const CENSUS_KEPT_MILLISECONDS = 5_000;
/** Beyond this many ids, listing /proc is cheaper than trying each. */
const MOST_TRIED = 1_000;

let counted = { forks: 0, at: -Infinity };
/** The last reading of everything, which serves all the jobs that a restart takes over. */
let census: { processes: Process[]; cursor: Cursor; at: number } | undefined;

/** Undefined where the system does not tell. */
export function cursorNow(): Cursor | undefined {
  const lastPid = Number(readProc("sys/kernel/ns_last_pid"));
  if (!lastPid) return undefined;
  const at = performance.now();
  if (at - counted.at > FORKS_KEPT_MILLISECONDS)
    counted = { forks: Number(/^processes (\d+)/m.exec(readProc("stat"))?.[1]), at };
  return counted.forks ? { lastPid, forks: counted.forks } : undefined;
}

/** The processes that were started between two cursors, or if that cannot be told, all since `startedAt`. */
export function newcomers(from: Cursor | undefined, to: Cursor | undefined, startedAt: number): Process[] {
  const isYoung = (process: Process): boolean => process.startedAt >= startedAt;
  const read = (pids: number[]): Process[] => pids.flatMap((pid) => processOf(pid) ?? []).filter(isYoung);
  const between = pidsBetween(from, to);
  if (between) return read(between);
  if (census && performance.now() - census.at < CENSUS_KEPT_MILLISECONDS) {
    const later = pidsBetween(census.cursor, to);
    if (later) return read([...census.processes.filter(isYoung).map(({ pid }) => pid), ...later]);
  }
  const processes = allProcesses();
  census = to && { processes, cursor: to, at: performance.now() };
  return processes.filter(isYoung);
}

function pidsBetween(from: Cursor | undefined, to: Cursor | undefined): number[] | undefined {
  if (!from || !to || to.lastPid < from.lastPid || to.forks - from.forks >= PID_MAX / 4) return undefined;
  const length = to.lastPid - from.lastPid;
  if (length > MOST_TRIED) return listedPids().filter((pid) => pid > from.lastPid && pid <= to.lastPid);
  return Array.from({ length }, (_, index) => from.lastPid + 1 + index);
}
