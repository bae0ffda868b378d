import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { HOME_FORMAT } from "../home-format.ts";
import { BOOT_ID, HAS_PROC } from "./processes.ts";
import type { SpawnRequest } from "./spawner.ts";

/** A program for the wrapper as a shell word, found without the job's PATH. */
function tool(name: string): string | undefined {
  const folders = ["/usr/bin", "/bin", ...(process.env.PATH?.split(":").filter(isAbsolute) ?? [])];
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  return path && `'${path.replaceAll("'", "'\\''")}'`;
}

const SETSID = HAS_PROC && tool("setsid");

const DESCRIBE_SELF = HAS_PROC
  ? "read -r slotwise_self </proc/$$/stat"
  : "slotwise_self=$(LC_ALL=C TZ=UTC /bin/ps -o lstart= -p $$)";

/**
 * Runs the command and sets `slotwise_group` to its process group. In a session of its own, its `kill -9 0` spares the
 * wrapper and the output still in the pipe. A subshell has no `$$` of its own, but /proc names its one thread.
 */
const RUN_COMMAND = SETSID
  ? `for slotwise_parent in /proc/self/task/*; do :; done
  slotwise_group=$(
    for slotwise_main in /proc/self/task/*; do echo "\${slotwise_main##*/}"; done
    echo "main \${slotwise_main##*/} \${slotwise_parent##*/}" >>"$slotwise_claim"
    command -v -- "$1" >/dev/null && set -- ${SETSID} -- "$@"
    exec "$@" >&6 2>&3 3>&- 4>&- 5>&- 6>&-
  )`
  : `slotwise_group=$$
  (exec "$@" 2>&3 3>&- 4>&- 5>&- 6>&-)`;

/**
 * Runs one node and outlives the scheduler. It creates the claim file exclusively, so of any number of wrappers only
 * one runs the command, and appends the exit code to it. Its variables have a prefix so that they hide none of the job's.
 *
 * The job writes to a pipe, because opening `/dev/stderr` would empty a file. What drains the pipe ignores signals from
 * before it is forked, spends no time on a locale, and outlasts a full disk. The claim comes after the job's traps,
 * since only a claim is signalled. The wrapper exits with the job's code; with none to tell, it dies by a signal.
 */
const SCRIPT = `
slotwise_claim=$2 slotwise_mark=$3 slotwise_copy=$4 slotwise_stop=
shift 4
trap '' TERM HUP INT QUIT USR1 USR2
slotwise_run() {
  trap 'slotwise_stop=1' TERM
  trap : HUP INT QUIT USR1 USR2 PIPE
  ${DESCRIBE_SELF}
  set -C
  echo "format ${HOME_FORMAT} pid $$ ${BOOT_ID} $slotwise_self
mark $slotwise_mark" >"$slotwise_claim" || exit
  [ -z "$slotwise_stop" ] || exit
  printf ran >&5
  exec 6>&1
  ${RUN_COMMAND}
  slotwise_code=$?
  echo "exit $slotwise_code" >>"$slotwise_claim"
  echo $slotwise_code >&5
  [ -n "$slotwise_stop" ] || kill -TERM "-$slotwise_group"
}
slotwise_drain() {
  export LC_ALL=C
  [ -z "$1" ] || exec ${tool("tee") ?? "tee"} -a "$slotwise_copy.$1" >&4
  while ${tool("cat") ?? "cat"} >&4; [ $? = 1 ]; do :; done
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
case $slotwise_code in
  ran) echo orphaned >>"$slotwise_claim" ;;
  ran*) exit "\${slotwise_code#ran}" ;;
esac
kill -KILL $$
`;

export interface Launch {
  command: string[];
  environment: Record<string, string>;
  cwd: string;
  mark: string;
  claimFile: string;
  logFile: string;
  /** Also copy stdout to this with `.out` added, and stderr with `.err`. */
  copyTo?: string;
}

export function wrapperOf({ command, environment, cwd, mark, claimFile, logFile, copyTo = "" }: Launch): SpawnRequest {
  const args = ["-c", 'eval "$1"', "slotwise", SCRIPT, claimFile, mark, copyTo, ...command];
  return { file: "/bin/sh", args, cwd, env: environment, logFile };
}
