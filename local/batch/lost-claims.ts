import { existsSync, writeFileSync } from "node:fs";
import { HOME_FORMAT } from "../home-format.ts";
import { readClaim, voidClaim } from "./claim.ts";
import type { Job } from "./job.ts";
import { nodeFiles } from "./launch.ts";
import { isMark } from "./marks.ts";
import { BOOT_ID, HAS_PROC, isRunning, listedPids, processOf, readProc } from "./processes.ts";

/** A started job may have run though its claim is gone. The claim goes back to its wrapper, or else to nobody. */
export function replaceLostClaims({ progress }: Job, folder: string): void {
  if (progress.startedAt === undefined) return;
  for (const node of progress.nodes.keys()) {
    const { claimFile } = nodeFiles(folder, node);
    if (existsSync(claimFile)) continue;
    const claim = claimOfWrapper(claimFile);
    if (claim) writeFileSync(claimFile, claim);
    else voidClaim(claimFile);
  }
}

/** The process that still runs the first node of a job of which nothing else is known. */
export function runningWrapper(folder: string): number | undefined {
  const claim = readClaim(nodeFiles(folder, 0).claimFile);
  return claim.state === "taken" && !claim.exit && isRunning(claim.leader) ? claim.leader.pid : undefined;
}

/** A wrapper leads its session, and has the claim's path among its arguments, with the job's mark next. */
function claimOfWrapper(claimFile: string): string | undefined {
  const path = Buffer.from(claimFile).toString("latin1");
  for (const pid of HAS_PROC ? listedPids() : []) {
    const words = readProc(`${pid}/cmdline`).split("\0");
    if (!words.includes(path) || processOf(pid)?.session !== pid) continue;
    const mark = words[words.indexOf(path) + 1] ?? "";
    const leader = `format ${HOME_FORMAT} pid ${pid} ${BOOT_ID} ${readProc(`${pid}/stat`).trim()}\n`;
    // A wrapper of format 1 has no mark.
    return isMark(mark) ? `${leader}mark ${mark}\n` : leader;
  }
  return undefined;
}
