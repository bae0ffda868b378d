import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { temporaryFolder } from "../../test/support/jobs.ts";
import { folderOf, followReadme } from "./readme.ts";

const run = promisify(execFile);

it("publishes a first model, and keeps it when the next data set gives a worse one", async () => {
  const shown = ["1.search", "1.evaluate", "2.evaluate", "2.publish"].map((id) => `slotwise show ${id} --json`);
  const [, history, ...answers] = await followReadme(
    "retrain",
    'cat "$STORE/history.log"',
    ...shown,
    'cmp "$STORE/current.json" ~/.local/state/slotwise/output/"$(slotwise results 1.search --best | tr . /)"/model.json && echo {}',
  );
  const [search, first, second, publish] = answers.map((text) => JSON.parse(text));
  expect(history).toBe("2026-01-01 publish succeeded\n2026-01-02 publish skipped\n");
  expect(search).toMatchObject({ status: "succeeded", total: 12 });
  expect(first.results.model).toContain(search.best.id.replaceAll(".", "/"));
  expect(first.results.candidate).toBeGreaterThan(0.9);
  expect(second.results.current).toBeGreaterThan(0.9);
  expect(second.results.candidate).toBeLessThan(second.results.current);
  expect(publish).toMatchObject({ status: "skipped", attempts: [] });
});

it("synthesises a Lambda whose handler finds the newest data set on the file system that jobs mount", async () => {
  const [outdir, store] = [temporaryFolder(), temporaryFolder()];
  const context = JSON.stringify(JSON.parse(readFileSync("cdk.json", "utf8")).context);
  const env = { ...process.env, CDK_OUTDIR: outdir, CDK_CONTEXT_JSON: context };
  await run(process.execPath, ["--import", "tsx", join(folderOf("retrain"), "app.ts")], { env });
  const { Resources } = JSON.parse(readFileSync(join(outdir, "Retrain.template.json"), "utf8"));
  const resources = Object.keys(Resources).map((id) => Resources[id]);
  const { Properties: lambda } = resources.find(({ Properties }) => Properties?.Handler === "resolver.handler");
  expect(lambda.FileSystemConfigs[0].LocalMountPath).toBe(lambda.Environment.Variables.STORE);
  const accessPoint = Object.keys(Resources).find((id) => id.startsWith("StoreRoot"));
  const policies = resources.filter(({ Type }) => Type.startsWith("AWS::IAM::"));
  expect(policies.filter((policy) => JSON.stringify(policy).includes(`"${accessPoint}"`)).length).toBeGreaterThan(1);

  const cwd = join(outdir, `asset.${lambda.Code.S3Key.replace(".zip", "")}`);
  expect(readdirSync(cwd)).toEqual(["resolver.py"]);
  const invoke = async () => {
    const call = 'import json, resolver; print(json.dumps(resolver.handler({"scheduledTime": "now"}, None)))';
    return JSON.parse((await run("python3", ["-c", call], { cwd, env: { ...process.env, STORE: store } })).stdout);
  };
  expect(await invoke()).toBeNull();
  for (const name of ["2026-01-09", "2026-01-10", ".2026-01-11"])
    mkdirSync(join(store, "data", name), { recursive: true });
  expect(await invoke()).toEqual({ task: "retrain", params: { dataset: "2026-01-10" } });
});
