import { accessSync, constants, existsSync, readFileSync, statfsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { HOME_FORMAT } from "../../local/home-format.ts";
import manifest from "../../package.json" with { type: "json" };
import { formatSize } from "../../shared/contract/units.ts";
import { ok, orElse, problem, type Result, warning } from "../../shared/rules/finding.ts";
import { commandLine } from "../text.ts";

/** MiB. Below the first the tables are at risk, and below the second a checkpoint is. */
const NEARLY_FULL = 256;
const LITTLE_ROOM = 5 * 1024;

export function checkNode(version: string = process.versions.node): Result[] {
  const oldest = manifest.engines.node.replace(">=", "");
  if (version.localeCompare(oldest, "en", { numeric: true }) >= 0) return [ok(`Node ${version}.`)];
  return [problem(`Node ${version} is older than Slotwise supports.`, `Install Node ${oldest} or later.`)];
}

export function checkHome(home: string): Result[] {
  const elsewhere = "set SLOTWISE_HOME to another folder";
  const nearest = nearestExisting(home);
  const stats = statSync(nearest);
  if (!stats.isDirectory()) return [problem(`${nearest} is not a folder.`, `Move it away, or ${elsewhere}.`)];
  try {
    accessSync(nearest, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch {
    return [problem(`You cannot write to ${nearest}.`, `Run Slotwise as its owner, or ${elsewhere}.`)];
  }
  if (nearest !== home) return [ok(`${home} will be made when the scheduler first starts.`)];

  const results = checkFormat(join(home, "format.json"));
  const chmod = (mode: string, path: string): string => `\`${commandLine(["chmod", mode, path])}\``;
  if (stats.mode & 0o022) {
    results.push(problem(`Other users can write to ${home}, and so run commands as you.`, chmod("700", home)));
  } else if (stats.mode & 0o055) {
    results.push(warning(`Other users can look into ${home}.`, chmod("700", home)));
  }
  const serverFile = join(home, "server.json");
  if ((statSync(serverFile, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) {
    const mend = "Restart the scheduler, which writes a new token in a private file.";
    results.push(problem(`Other users have rights to ${serverFile}, whose token runs commands as you.`, mend));
  }
  return orElse(results, `${home} is writable and private.`);
}

function checkFormat(file: string): Result[] {
  if (!existsSync(file)) return [];
  const text = readFileSync(file, "utf8");
  let format: unknown;
  try {
    format = JSON.parse(text).format;
  } catch {
    // Reported below, like any other content that names no format.
  }
  if (typeof format !== "number") return [problem(`${file} is damaged.`, `It should hold {"format":${HOME_FORMAT}}.`)];
  if (format <= HOME_FORMAT) return [];
  const summary = `The home folder has format ${format}, and this release reads up to ${HOME_FORMAT}.`;
  return [problem(summary, "Upgrade Slotwise.")];
}

export function checkDisk(home: string): Result[] {
  const { bavail, bsize } = statfsSync(nearestExisting(home));
  return [judgeRoom(Math.floor((bavail * bsize) / 1024 ** 2), home)];
}

export function judgeRoom(mebibytes: number, home: string): Result {
  const summary = `${formatSize(mebibytes)} is free on the home folder's disk.`;
  const kept = `${join(home, "output")} or ${join(home, "objects")}`;
  const mend = `A shorter \`slotwise serve --retention\` removes old runs and logs. Slotwise never deletes ${kept}.`;
  if (mebibytes < NEARLY_FULL) return problem(summary, `${mend} If a write has failed, restart the scheduler after.`);
  return mebibytes < LITTLE_ROOM ? warning(summary, mend) : ok(summary);
}

function nearestExisting(path: string): string {
  return existsSync(path) || dirname(path) === path ? path : nearestExisting(dirname(path));
}
