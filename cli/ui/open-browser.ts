import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Variables } from "../../client/home.ts";

/**
 * Every user of a machine can read a process's arguments, so the browser is given a private file that leads to the
 * link. The answer removes that file.
 */
export function openBrowser(link: string, env: Variables, onFailure: () => void): () => void {
  const hasScreen = process.platform === "darwin" || env.DISPLAY || env.WAYLAND_DISPLAY;
  if (!hasScreen) return () => {};
  const folder = mkdtempSync(join(tmpdir(), "slotwise-ui-"));
  const file = join(folder, "open.html");
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${link}">`, { mode: 0o600 });
  spawn(process.platform === "darwin" ? "open" : "xdg-open", [file], { env, stdio: "ignore", detached: true })
    .on("error", onFailure)
    .on("exit", (status) => status && onFailure())
    .unref();
  return () => rmSync(folder, { recursive: true, force: true });
}
