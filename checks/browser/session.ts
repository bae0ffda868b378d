import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, chromium, firefox } from "playwright-core";
import { BUILT_CLI } from "../../test/support/cli.ts";

/** The program that `variable` names, or else the first of `names` on the `PATH`. */
function find(variable: string, names: string[]): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const candidates = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = process.env[variable] ?? candidates.find(existsSync);
  if (!path) throw new Error(`There is no ${names[0]} on the PATH. Install it, or set ${variable} to its path.`);
  return path;
}

/** The machine's own Chromium, or its Firefox if `SLOTWISE_TEST_BROWSER` says so. */
export async function launchBrowser(): Promise<Browser> {
  const name = process.env.SLOTWISE_TEST_BROWSER || "chromium";
  if (name === "chromium") {
    const executablePath = find("CHROMIUM", ["chromium", "chromium-browser"]);
    return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  }
  if (name !== "firefox") throw new Error(`SLOTWISE_TEST_BROWSER: expected chromium or firefox, not ${name}`);
  // This channel drives a stock Firefox, over WebDriver BiDi. Without DNS it reaches nothing but the page.
  const executablePath = find("FIREFOX", ["firefox-esr", "firefox"]);
  return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs: { "network.dns.disabled": true } });
}

/** Runs the built `slotwise ui` for the scheduler in `home`, or for the one that `args` name. */
export async function startUi(
  home: string,
  { args = [], env = {} } = {},
): Promise<{ url: string; link: string; stop(): Promise<unknown> }> {
  const child = spawn(process.execPath, [BUILT_CLI, "ui", "--no-open", "--json", ...args], {
    env: { PATH: process.env.PATH, SLOTWISE_HOME: home, ...env },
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
