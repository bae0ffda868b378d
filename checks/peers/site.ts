import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunView } from "../../shared/contract/api/views.ts";
import { BUILT_CLI } from "../../test/support/cli.ts";
import { exec, type Place } from "./network.ts";

export const PORT = 8470;
const PATIENCE_SECONDS = 300;

/** Asks seldom, since two dozen schedulers share the machine and most waits are for a timer. */
export async function eventually<T>(what: string, check: () => T | Promise<T>): Promise<T> {
  const deadline = performance.now() + PATIENCE_SECONDS * 1000;
  for (let pause = 50; performance.now() < deadline; pause = Math.min(2 * pause, 1000)) {
    const answer = await check();
    if (answer) return answer;
    await sleep(pause);
  }
  throw new Error(`Gave up after ${PATIENCE_SECONDS} s waiting until ${what}`);
}

export type Site = Awaited<ReturnType<typeof createSite>>;

/** One organisation: a folder, a certificate, and the built CLI and its scheduler in a namespace. */
export async function createSite(place: Place, folder: string) {
  const [home, data, cert, key] = ["home", "data", "cert.pem", "key.pem"].map((name) => join(folder, name));
  mkdirSync(data, { recursive: true });
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=slotwise".split(" ");
  await exec("openssl", [...request, "-addext", `subjectAltName=IP:${place.address}`, "-keyout", key, "-out", cert]);
  const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, SLOTWISE_HOME: home } };
  const inside = (...command: string[]) => ["netns", "exec", place.namespace, ...command];
  const start = (...args: string[]) => spawn("ip", inside(process.execPath, ...args), options);
  let server: ChildProcess;
  let printed = "";

  /** Reads the API with curl, which costs a thirtieth of the CLI's start. */
  async function get(path: string) {
    const { url, token } = JSON.parse(readFileSync(join(home, "server.json"), "utf8"));
    const curl = inside("curl", "-q", "--silent", "--show-error", "--fail", "--oauth2-bearer", token, url + path);
    return JSON.parse((await exec("ip", curl, options)).stdout);
  }
  const run = (id: string): Promise<RunView> => get(`/v1/runs/${id}`);

  return {
    ...place,
    folder,
    data,
    cert,
    key,
    start,
    get,
    run,
    printed: () => printed,
    cli: async (...args: string[]) =>
      JSON.parse((await exec("ip", inside(process.execPath, BUILT_CLI, "--json", ...args), options)).stdout),
    file(name: string, content: string | object) {
      const text = typeof content === "string" ? content : JSON.stringify(content);
      writeFileSync(join(folder, name), text, { mode: 0o600 });
      return join(folder, name);
    },
    until: (id: string, what: string, holds: (run: RunView) => unknown) =>
      eventually(`run ${id} ${what}`, async () => [await run(id)].find(holds)),
    usedSlots: async (): Promise<number> => (await get("/v1/groups")).groups.reduce((sum, { used }) => sum + used, 0),
    async serve(isListening: boolean) {
      const listen = ["--listen", `${place.address}:${PORT}`, "--tls-cert", cert, "--tls-key", key];
      server = start(BUILT_CLI, "serve", "--gpus", "none", "--mount", `data=${data}`, ...(isListening ? listen : []));
      for (const stream of [server.stdout, server.stderr]) {
        stream.on("data", (text) => {
          printed += text;
        });
      }
      await eventually("serve is ready", () => {
        if (server.exitCode !== null) throw new Error(`serve exited ${server.exitCode}: ${printed}`);
        return printed.includes(`pid ${server.pid},`);
      });
    },
    async kill() {
      if (!server.kill("SIGKILL")) throw new Error(`serve had already ended: ${printed}`);
      await once(server, "exit");
    },
  };
}
