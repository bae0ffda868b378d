import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { BUILT_CLI, spawnCli } from "../support/cli.ts";
import { temporaryFolder } from "../support/local.ts";
import { useShell } from "./shell.ts";

it("passes arguments from the shell to the job exactly", async () => {
  const { place } = await useShell();
  const args = ["a b", "", "'\"$HOME", "--json", "--"];
  const result = await spawnCli(["run", "--wait", "--", "printf", "[%s]\\n", ...args], place);
  expect(result).toMatchObject({ status: 0, stdout: args.map((arg) => `[${arg}]\n`).join("") });
});

it("exits 3 and says how to start a scheduler when there is none", async () => {
  const result = await spawnCli(["status"], { home: temporaryFolder() });
  expect(result).toEqual({ status: 3, stdout: "", stderr: expect.stringContaining("slotwise serve") });
});

it("lists every verb in its help", async () => {
  const { status, stdout } = await spawnCli(["--help"], { home: temporaryFolder() });
  expect(status).toBe(0);
  for (const verb of ["run", "rerun", "env", "schedule", "apply", "serve"]) expect(stdout).toContain(`\n  ${verb} `);
});

it.each([
  ["logs", 0],
  ["wait", 1],
])("keeps quiet, and keeps the status of `%s`, when its reader has gone", async (verb, status) => {
  const { place, attempt } = await useShell();
  await attempt(["run", "--wait", "--shell", "seq 100000; false"]);
  const child = spawn(process.execPath, [BUILT_CLI, verb, "1"], { env: { SLOTWISE_HOME: place.home } });
  child.stdout.destroy();
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
  expect(stderr).not.toMatch(/EPIPE|error/i);
  expect(code).toBe(status);
});
