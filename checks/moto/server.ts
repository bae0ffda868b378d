import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

const PACKAGES = ["moto=5.1.22", "flask", "flask-cors", "antlr4-python3-runtime", "jsonpath-ng", "docker-py"];

function install(): string {
  const prefix = resolve(".cache/moto");
  const program = join(prefix, "bin", "moto_server");
  if (existsSync(program)) return program;
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  try {
    execFileSync("micromamba", [...args, ...PACKAGES], { stdio: "inherit" });
  } catch (cause) {
    throw new Error("micromamba could not install moto. Set MOTO_SERVER to a moto_server of your own.", { cause });
  }
  return program;
}

/** moto on a free loopback port, with Docker off, so that a submitted job is only recorded. */
export async function startMoto() {
  const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true" };
  const child = spawn(process.env.MOTO_SERVER ?? install(), ["-H", "127.0.0.1", "-p", "0"], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const stop = () => void child.kill("SIGKILL");
  try {
    const endpoint = await new Promise<string>((resolve, reject) => {
      let printed = "";
      child.on("error", reject).on("exit", () => reject(new Error(`moto ended:\n${printed}`)));
      child.stderr.on("data", (text) => {
        printed = (printed + text).slice(-10_000);
        const [, url] = /Running on (http:\/\/127\.0\.0\.1:\d+)\s/.exec(printed) ?? [];
        if (url) resolve(url);
      });
    });
    const off = { use_docker: false };
    const body = JSON.stringify({ batch: off, lambda: off });
    const headers = { "content-type": "application/json" };
    const config = await (await fetch(`${endpoint}/moto-api/config`, { method: "POST", headers, body })).json();
    if (config.batch.use_docker !== false) throw new Error("moto did not turn Docker off");
    return { endpoint, stop };
  } catch (error) {
    stop();
    throw error;
  }
}
