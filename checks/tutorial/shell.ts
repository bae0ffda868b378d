import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Far more than any machine needs, and less than the test's own timeout, so that the clean-up still happens. */
const PATIENCE_MILLISECONDS = 300_000;

export interface Outcome {
  /** Stdout and stderr, in the order that a terminal shows them. */
  printed: string;
  /** The exit status of each command that failed. */
  failures: number[];
}

/** Types the blocks into one shell of a new user, who has `slotwise` as `npm link` leaves it. */
export async function typeIn(blocks: string[]): Promise<Outcome[]> {
  const user = mkdtempSync(join(tmpdir(), "slotwise-tutorial-"));
  const [bin, record] = [join(user, "bin"), join(user, "record")];
  for (const folder of [bin, record]) mkdirSync(folder);
  symlinkSync(CLI, join(bin, "slotwise"));
  symlinkSync(process.execPath, join(bin, "node"));
  const script = [
    // Also after Ctrl-C, which a detached scheduler does not get.
    "trap 'slotwise stop >/dev/null 2>&1 || true' EXIT",
    `trap 'echo $? >>"$RECORD/$block.failures"' ERR`,
    ...blocks.map((block, index) => `block=${index}; exec >"$RECORD/$block.printed" 2>&1\n${block}`),
  ].join("\n");
  const env = {
    PATH: [bin, process.env.PATH].join(":"),
    HOME: user,
    RECORD: record,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy",
  };
  const read = (name: string) => readFileSync(join(record, name), { encoding: "utf8", flag: "a+" });

  try {
    const shell = spawn("bash", ["-c", script], { cwd: user, env, stdio: "ignore", timeout: PATIENCE_MILLISECONDS });
    await once(shell, "exit");
    return blocks.map((_, index) => ({
      printed: read(`${index}.printed`),
      failures: read(`${index}.failures`).split("\n").filter(Boolean).map(Number),
    }));
  } finally {
    killSchedulersIn(user);
    rmSync(user, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A scheduler that has stopped has removed its `server.json`. */
function killSchedulersIn(folder: string): void {
  for (const file of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (basename(file) !== "server.json") continue;
    try {
      process.kill(JSON.parse(readFileSync(join(folder, file), "utf8")).pid, "SIGKILL");
    } catch {
      // It has died by itself.
    }
  }
}
