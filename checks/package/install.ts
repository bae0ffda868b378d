import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

export const STALE_CHUNK = "dist/cli/chunks/left-over-AAAAAAAA.js";

/** As a user's shell has it: `npm run` puts this project's tools on the PATH, and its own settings in variables. */
export const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(package|lifecycle|command|config_local)|SLOTWISE_|NODE_)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":"),
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

/** Its stdout. If it fails, the error has all that it printed. */
export async function run(cwd: string, program: string, args: string[], env = {}): Promise<string> {
  const options = { cwd, env: { ...USER_ENV, ...env }, maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** A repository of the work tree as it stands, so that changes need no commit to be checked. */
export async function snapshot(folder: string): Promise<void> {
  const files = await run(".", "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\0").filter(existsSync)) cpSync(file, join(folder, file));
  const git = (...args: string[]) =>
    run(folder, "git", ["-c", "user.name=check", "-c", "user.email=check@invalid", ...args]);
  await git("init", "--quiet");
  await git("add", "--all");
  await git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Snapshot");
}

/** What to give `npm install`, for each way that the package is handed out. */
export const SOURCES = {
  async "npm pack"(repository: string): Promise<string> {
    symlinkSync(resolve("node_modules"), join(repository, "node_modules"));
    mkdirSync(dirname(join(repository, STALE_CHUNK)), { recursive: true });
    writeFileSync(join(repository, STALE_CHUNK), "");
    const name = (await run(repository, "npm", ["pack", "--silent"])).trim().split("\n").at(-1);
    rmSync(join(repository, "node_modules"));
    return join(repository, name);
  },
  "a git URL": async (repository: string): Promise<string> => `git+${pathToFileURL(repository)}`,
};
