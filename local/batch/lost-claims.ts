import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { HOME_FORMAT } from "../home-format.ts";
import type { Job } from "./job.ts";
import { nodeFiles } from "./launch.ts";
import { isRunning } from "./processes.ts";
import { readClaim, voidClaim } from "./wrapper.ts";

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

/** A wrapper leads its session, and has the claim's path among its arguments. */
function claimOfWrapper(claimFile: string): string | undefined {
  for (const pid of existsSync("/proc/self") ? readdirSync("/proc") : []) {
    if (!/^\d+$/.test(pid) || !readProc(`${pid}/cmdline`).split("\0").includes(claimFile)) continue;
    const stat = readProc(`${pid}/stat`);
    const session = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[3];
    if (session === pid) return `format ${HOME_FORMAT} pid ${pid} ${readProc("sys/kernel/random/boot_id")} ${stat}\n`;
  }
  return undefined;
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8").trim();
  } catch {
    return "";
  }
}
