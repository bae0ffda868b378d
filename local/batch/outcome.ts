import type { Exit } from "./claim.ts";
import type { NodeEnd, Stop } from "./job.ts";

export const LOST = "Host EC2 (this machine) terminated: the job's process is gone and left no exit code.";
const ORPHANED = "The job ran to its end, but its parent shell was killed, so its exit code is unknown.";
const KILLED = 137;
/** File times come from a coarser clock than `Date.now()`. */
const FILE_CLOCK_LAG_MILLISECONDS = 20;

interface Evidence {
  exit?: Exit;
  stop?: Stop;
  /** The scheduler sent SIGKILL. */
  killed: boolean;
  orphaned: boolean;
  memoryRanOut(): boolean;
  lastSeen(): number;
}

/** How a node that was started has ended. */
export function outcomeOf({ exit, stop, killed, orphaned, memoryRanOut, lastSeen }: Evidence): NodeEnd {
  const at = exit?.at ?? lastSeen();
  // A job that had finished before it was told to stop keeps its own result.
  if (stop && !(exit && exit.at < stop.at - FILE_CLOCK_LAG_MILLISECONDS)) {
    const exitCode = exit?.code ?? (killed ? KILLED : undefined);
    return { at: Math.max(at, stop.at), succeeded: stop.succeeded ?? false, statusReason: stop.reason, exitCode };
  }
  if (!exit) return { at, succeeded: false, statusReason: orphaned ? ORPHANED : LOST };
  const outOfMemory = exit.code === KILLED && memoryRanOut();
  return {
    at,
    succeeded: exit.code === 0,
    statusReason: "Essential container in task exited",
    exitCode: exit.code,
    containerReason: outOfMemory ? "OutOfMemoryError: Container killed due to memory usage" : undefined,
  };
}
