import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterEach, expect, it, vi } from "vitest";
import { temporaryFolder } from "../support/jobs.ts";
import { useSchedules } from "../support/schedules.ts";

afterEach(() => void vi.unstubAllEnvs());

async function serve(example: string) {
  const home = join(temporaryFolder(), "home");
  vi.stubEnv("SLOTWISE_HOME", home);
  const scheduler = await useSchedules({ home, resolvers: `examples/${example}/resolvers.mjs` });
  await scheduler.json("apply", resolve(`examples/${example}/slotwise.yaml`));
  return scheduler;
}

it("quickstart: fires at once, and puts three runs through two slots", async () => {
  const { h, untilFirings } = await serve("quickstart");
  const [{ runId }] = await untilFirings(1, "started", "demo");
  const runs = await Promise.all([0, 1].map((index) => h.untilStatus(`${runId}.${index}`, "running", "succeeded")));
  expect(runs.map(({ attempts }) => attempts[0].slots)).toEqual([[0], [1]]);
  await h.untilStatus(`${runId}.2`, "running", "succeeded");
});

it("nightly: archives the old tasks and trains the newest tagged prod", async () => {
  const { h, tasks, schedules, cli } = await serve("nightly");
  for (let count = 0; count < 4; count++) await tasks.copy("train", { tags: "prod" });
  await tasks.copy("train");
  const { taskId, runId } = await schedules.fire("nightly", { at: "2198-05-06 04:00" });
  expect(taskId).toBe("t-5");
  expect((await tasks.list()).map(({ id }) => id)).toEqual(["t-6", "t-5", "t-4", "t-3"]);
  await h.ended(runId);
  expect((await cli("logs", runId)).stdout).toBe("training for the night of 2198-05-06\n");
});

it("nightly: synthesises as a CDK app whose Lambda can reach the API", { timeout: 90_000 }, async () => {
  const outdir = temporaryFolder();
  // Without cdk.json, validation could only warn, and it takes seconds.
  const env = { ...process.env, CDK_OUTDIR: outdir, CDK_VALIDATION: "false" };
  await promisify(execFile)(process.execPath, ["--import", "tsx", "examples/nightly/app.ts"], { env });
  const resources = Object.values<any>(
    JSON.parse(readFileSync(join(outdir, "Nightly.template.json"), "utf8")).Resources,
  );
  const { Properties: lambda } = resources.find(({ Properties }) => Properties?.Handler === "index.newestProd");
  expect(lambda.Environment.Variables).toHaveProperty("SLOTWISE_URL");
  const bundle = join(outdir, `asset.${lambda.Code.S3Key.replace(".zip", "")}`, "index.mjs");
  const load = `console.log(typeof (await import(${JSON.stringify(bundle)})).newestProd)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", load]);
  expect(stdout).toBe("function\n");
});
