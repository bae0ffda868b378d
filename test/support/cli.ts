import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { runCli } from "../../cli/program.ts";

export const BUILT_CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface CliOptions {
  /** The scheduler's home folder, and the default working folder. */
  home: string;
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
  /** In-process only: act as a terminal of this width. */
  columns?: number;
  /** In-process only: called with all that has been written to stdout and stderr so far. */
  onOutput?: (text: string) => void;
}

export interface CliResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

function environment({ home, env }: CliOptions) {
  return { PATH: process.env.PATH, HOME: home, SLOTWISE_HOME: home, AWS_EC2_METADATA_DISABLED: "true", ...env };
}

/** Runs a command line in this process, which is much quicker than `spawnCli`. Not for `serve`. */
export async function cli(args: string[], options: CliOptions): Promise<CliResult> {
  const written = { stdout: "", stderr: "" };
  const output = (name: keyof typeof written) => ({
    isTTY: options.columns !== undefined,
    columns: options.columns,
    write(text: string) {
      written[name] += text;
      options.onOutput?.(written.stdout + written.stderr);
    },
  });
  const status = await runCli(args, {
    env: environment(options),
    cwd: options.cwd ?? options.home,
    stdin: () => Readable.from([Buffer.from(options.stdin ?? "")]),
    stdout: output("stdout"),
    stderr: output("stderr"),
  });
  return { status, ...written };
}

/** Runs a command line through the built CLI, as a process of its own. */
export async function spawnCli(args: string[], options: CliOptions): Promise<CliResult> {
  const child = spawn(process.execPath, [BUILT_CLI, ...args], {
    cwd: options.cwd ?? options.home,
    env: environment(options),
  });
  const written = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      written[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(options.stdin);
  const [status] = await once(child, "close");
  return { status, ...written };
}

/** The stdout of a command line that must succeed, without its last newline. */
export async function cliText(args: string[], options: CliOptions): Promise<string> {
  const { status, stdout, stderr } = await cli(args, options);
  if (status !== 0) throw new Error(`slotwise ${args.join(" ")} exited ${status}:\n${stdout}${stderr}`);
  return stdout.trimEnd();
}

export async function cliJson(args: string[], options: CliOptions): Promise<any> {
  return JSON.parse(await cliText(["--json", ...args], options));
}
