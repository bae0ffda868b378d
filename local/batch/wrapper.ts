import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { HOME_FORMAT } from "../home.ts";
import { codeOf } from "../service-error.ts";
import { birthIn, type Leader } from "./processes.ts";

/**
 * Runs one node and outlives the scheduler. It creates the claim file exclusively, so of any number of wrappers only
 * one runs the command, and appends the exit code to it. Its variables have a prefix so that they hide none of the job's.
 *
 * The job writes to a pipe, because opening `/dev/stderr` would empty a file. What drains the pipe ignores signals from
 * before it is forked, and outlasts a full disk. The claim comes after the job's traps, since only a claim is signalled.
 * The wrapper exits with the job's code; with none to tell, it dies by a signal.
 */
const SCRIPT = `
slotwise_claim=$1 slotwise_copy=$2 slotwise_stop= slotwise_boot=
shift 2
trap '' TERM HUP INT QUIT USR1 USR2
slotwise_run() {
  trap 'slotwise_stop=1' TERM
  trap : HUP INT QUIT USR1 USR2
  if [ -r /proc/$$/stat ]; then
    read -r slotwise_boot </proc/sys/kernel/random/boot_id
    read -r slotwise_self </proc/$$/stat
  else
    slotwise_self=$(LC_ALL=C TZ=UTC /bin/ps -o lstart= -p $$)
  fi
  set -C
  echo "format ${HOME_FORMAT} pid $$ $slotwise_boot $slotwise_self" >"$slotwise_claim" || exit
  [ -z "$slotwise_stop" ] || exit
  (exec "$@" 2>&3 3>&- 4>&- 5>&-)
  slotwise_code=$?
  echo "exit $slotwise_code" >>"$slotwise_claim"
  echo $slotwise_code >&5
  [ -n "$slotwise_stop" ] || kill -TERM 0
}
slotwise_drain() {
  PATH=/usr/bin:/bin:$PATH
  [ -z "$1" ] || exec tee -a "$slotwise_copy.$1" >&4
  while cat >&4; [ $? = 1 ]; do :; done
}
exec 4>&1
slotwise_code=$(
  exec 5>&1
  if [ -z "$slotwise_copy" ]; then
    slotwise_run "$@" 3>&1 | slotwise_drain
  else
    { slotwise_run "$@" | slotwise_drain out; } 3>&1 | slotwise_drain err
  fi
)
[ -z "$slotwise_code" ] || exit $slotwise_code
kill -KILL $$
`;

export interface Launch {
  command: string[];
  environment: Record<string, string>;
  claimFile: string;
  logFile: string;
  /** Also copy stdout to this with `.out` added, and stderr with `.err`. */
  copyTo?: string;
}

export function spawnWrapper({ command, environment, claimFile, logFile, copyTo = "" }: Launch): ChildProcess {
  const log = openSync(logFile, "a");
  try {
    const child = spawn("/bin/sh", ["-c", SCRIPT, "slotwise", claimFile, copyTo, ...command], {
      env: environment,
      detached: true,
      stdio: ["ignore", log, "ignore"],
    });
    child.unref();
    return child;
  } finally {
    closeSync(log);
  }
}

export type Claim =
  | { state: "open" | "void" }
  | { state: "half-written"; at: number }
  | { state: "taken"; leader: Leader; exit?: { code: number; at: number } };

const VOID = `format ${HOME_FORMAT} void\n`;

export function readClaim(file: string): Claim {
  const at = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (at === undefined) return { state: "open" };
  const text = readFileSync(file, "latin1");
  if (/^format \d+ void\n$/.test(text)) return { state: "void" };
  const [, pid, description = "", code] = /^format \d+ pid (\d+) (.*)\n(?:exit (\d+)\n)?/.exec(text) ?? [];
  if (!pid) return { state: "half-written", at };
  const leader = { pid: Number(pid), birth: birthIn(description) };
  if (code === undefined) return { state: "taken", leader };
  return { state: "taken", leader, exit: { code: Number(code), at: Math.ceil(statSync(file).mtimeMs) } };
}

/** Takes an open claim away from any wrapper that is still on its way. False if one got there first. */
export function voidClaim(file: string): boolean {
  try {
    writeFileSync(file, VOID, { flag: "wx" });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}
