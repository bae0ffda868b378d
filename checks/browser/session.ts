import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, chromium } from "playwright-core";
import { BUILT_CLI } from "../../test/support/cli.ts";

/** The machine's own Chromium: `CHROMIUM`, or else the first on the `PATH`. */
export function launchBrowser(): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const candidates = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("There is no chromium on the PATH. Install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Runs the built `slotwise ui` for the scheduler in `home`. */
export async function startUi(home: string): Promise<{ url: string; link: string; stop(): Promise<unknown> }> {
  const child = spawn(process.execPath, [BUILT_CLI, "ui", "--no-open", "--json"], {
    env: { PATH: process.env.PATH, SLOTWISE_HOME: home },
  });
  const exited = once(child, "exit");
  const complaints = child.stderr.toArray();
  for await (const line of createInterface(child.stdout)) {
    const stop = () => {
      child.kill();
      return exited;
    };
    return { ...JSON.parse(line), stop };
  }
  throw new Error(`slotwise ui did not start: ${(await complaints).join("")}`);
}
