import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { GitState } from "../../shared/contract/schema/git.ts";
import { parseDuration, SECOND } from "../../shared/contract/units.ts";
import { invocation } from "../invocation.ts";

const PATIENCE_SECONDS = 0.5;
const MOST_REPOSITORIES = 4;

/** The commit that all of these folders are at. Whatever goes wrong, or takes too long, only leaves something out. */
export async function gitStateOf(folders: string[]): Promise<GitState | undefined> {
  const seconds = parseDuration(invocation().env.SLOTWISE_GIT_TIMEOUT ?? "") ?? PATIENCE_SECONDS;
  const roots = [...new Set(folders.map(repositoryOf))];
  if (seconds <= 0 || roots.length > MOST_REPOSITORIES) return undefined;
  const timeout = Math.ceil(Math.min(seconds, 3_600) * SECOND);
  const states = await Promise.all(roots.map((root) => (root === undefined ? undefined : stateOf(root, timeout))));
  const [first] = states;
  if (!first || states.some((state) => state?.commit !== first.commit)) return undefined;
  return states.find((state) => state?.dirty) ?? states.find((state) => state?.dirty === undefined) ?? first;
}

/** Looked for here, so that a submit outside a repository starts no process. */
function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

async function stateOf(root: string, timeout: number): Promise<GitState | undefined> {
  const [head, status] = await Promise.all([
    git(root, ["rev-parse", "--verify", "--quiet", "HEAD"], timeout),
    git(root, ["status", "--porcelain", "--untracked-files=normal", "--no-renames"], timeout),
  ]);
  const commit = /^([0-9a-f]{40}|[0-9a-f]{64})\n$/.exec(head ?? "")?.[1];
  return commit === undefined ? undefined : { commit, dirty: status === undefined ? undefined : status !== "" };
}

/** The start of what git prints. Undefined if it failed without printing. */
async function git(cwd: string, args: string[], timeout: number): Promise<string | undefined> {
  // Within a hook, these point at the hook's repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...env } = invocation().env;
  // Without optional locks, a git that is killed leaves no index.lock behind.
  const options = { cwd, env: { ...env, GIT_OPTIONAL_LOCKS: "0" }, timeout, maxBuffer: 16_384 };
  return new Promise<string | undefined>((resolve) => {
    execFile("git", args, { ...options, killSignal: "SIGKILL" }, (error, stdout) =>
      resolve(error && stdout === "" ? undefined : stdout),
    );
  }).catch(() => undefined);
}
