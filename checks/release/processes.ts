import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Build } from "./build.ts";

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Leaves out the caller's `SLOTWISE_URL` and credentials, so that nothing can reach a real deployment. */
function environment(home: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    HOME: home,
    SLOTWISE_HOME: home,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy",
  };
}

export async function runNode(args: string[], cwd: string, home = cwd): Promise<Outcome> {
  const child = spawn(process.execPath, args, { cwd, env: environment(home), stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { status: child.exitCode, stdout, stderr };
}

/** Starts a build's scheduler, with one made-up GPU. Once it is ready, resolves with the function that ends it. */
export async function serve(build: Build, home: string): Promise<() => Promise<unknown>> {
  const args = [build.cli, "serve", "--gpus", "0:24GB", "--json"];
  const child = spawn(process.execPath, args, { env: environment(home), stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  await new Promise<void>((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => line.includes('"status":"ready"') && resolve());
    exited.then(() => reject(new Error(`${build.cli} serve ended before it was ready.`)), reject);
  });
  return () => {
    child.kill("SIGKILL");
    return exited;
  };
}
