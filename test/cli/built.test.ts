import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { BUILT_CLI, spawnCli } from "../support/cli.ts";
import { temporaryFolder } from "../support/local.ts";
import { useShell } from "./shell.ts";

it("passes arguments from the shell to the job exactly", async () => {
  const { place } = await useShell();
  const args = ["a b", "", "'\"$HOME", "--json", "--"];
  const result = await spawnCli(["run", "--wait", "--", "printf", "[%s]\\n", ...args], place);
  expect(result).toMatchObject({ status: 0, stdout: args.map((arg) => `[${arg}]\n`).join("") });
});

it("prints a dry run as a file that gives the same spec", async () => {
  const { place, json } = await useShell();
  const args = ["run", "--dry-run", "--timeout", "1h", "--env", "V=1.10", "--", "echo", "no", "{{index}}"];
  const { stdout } = await spawnCli(args, place);
  const again = await spawnCli(["run", "--dry-run", "--json", "--file", "-"], { ...place, stdin: stdout });
  expect(JSON.parse(again.stdout)).toEqual(await json(args));
});

it("signs for a deployment with the credentials of an AWS profile", async () => {
  const home = temporaryFolder();
  writeFileSync(join(home, "credentials"), "[team]\naws_access_key_id = TEAMKEY\naws_secret_access_key = dummy\n");
  const server = createServer(({ headers }, response) => response.end(JSON.stringify({ why: headers.authorization })));
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = {
    SLOTWISE_URL: `http://127.0.0.1:${(server.address() as any).port}`,
    AWS_SHARED_CREDENTIALS_FILE: join(home, "credentials"),
    AWS_PROFILE: "team",
    AWS_REGION: "eu-west-1",
  };
  expect(await spawnCli(["why", "1"], { home, env })).toEqual({
    status: 0,
    stdout: expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=TEAMKEY\/\d+\/eu-west-1\/execute-api/),
    stderr: "",
  });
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
