import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { run, SOURCES, STALE_CHUNK, snapshot, USER_ENV } from "./install.ts";

const scratch = mkdtempSync(join(tmpdir(), "slotwise-package-"));
const repository = join(scratch, "repository");
beforeAll(() => snapshot(repository));
afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

const SCHEDULE = `
tasks: { hello: { shell: 'echo "hello from slot $SLOTWISE_SLOT"' } }
schedules: { often: { every: 1s, task: hello, overlap: skip } }`;

const CDK_APP = `import { App, Stack } from "aws-cdk-lib";
import { Slotwise } from "slotwise/cdk";
const app = new App({ outdir: "cdk.out" });
new Slotwise(new Stack(app, "Team"), "Slotwise");
app.synth();`;

const TYPED_USE = `import { createClient, type RunView, SlotwiseError } from "slotwise";
import type { SlotwiseProps } from "slotwise/cdk";
const client = createClient();
export const id: string = (await client.call("submitRun", { body: { command: ["true"], timeout: "1h" } })).id;
export const slots = (run: RunView): number[] | undefined => run.attempts[0]?.slots;
export const kind: string = new SlotwiseError("", "refused").kind;
// @ts-expect-error A spec has no such field.
await client.call("submitRun", { body: { comand: ["true"] } });
// @ts-expect-error A group's size is a number.
export const size: string = (await client.groups.get("default")).parallel;
// @ts-expect-error Nor has a declared task.
export const props: SlotwiseProps = { tasks: { train: { comand: ["true"] } } };`;

describe.each(Object.keys(SOURCES))("installed in an empty folder from %s", (source) => {
  const folder = join(scratch, source.replaceAll(" ", "-"));
  const installed = join(folder, "node_modules/slotwise");
  const bin = join(folder, "node_modules/.bin/slotwise");
  const env = { SLOTWISE_HOME: join(folder, "home") };
  const slotwise = (...args: string[]) => run(folder, bin, args, env);
  const node = (...args: string[]) => run(folder, process.execPath, args, env);
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);

  /** Starts a command that stays until the test ends. `until` reads on to a line of its stdout. */
  function start(...args: string[]) {
    const child = spawn(bin, args, { cwd: folder, env: { ...USER_ENV, ...env }, stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(child, "exit");
    onTestFinished(async () => void (child.kill() && (await exited)));
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return async function until(pattern: RegExp) {
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        if (pattern.test(line.value)) return pattern.exec(line.value);
      }
      throw new Error(`slotwise ${args[0]} ended before it printed ${pattern}`);
    };
  }

  beforeAll(async () => {
    mkdirSync(folder);
    write("package.json", "{}");
    await run(folder, "npm", ["install", await SOURCES[source](repository)]);
  });

  it("holds what was built, with no source and no chunk that nothing loads", () => {
    const files = readdirSync(installed, { recursive: true, encoding: "utf8" }).filter(
      (file) => !file.startsWith("node_modules") && statSync(join(installed, file)).isFile(),
    );
    expect(files.filter((file) => !file.startsWith("dist/")).sort()).toEqual([
      "README.md",
      "examples/systemd/slotwise.service",
      "package.json",
    ]);
    expect(files.filter((file) => /(?<!\.d)\.tsx?$|\.map$|\.tmp$/.test(file))).toEqual([]);
    expect(files).not.toContain(STALE_CHUNK);
    const code = files
      .filter((file) => file.endsWith(".js"))
      .map((file) => readFileSync(join(installed, file), "utf8"));
    const chunks = files.filter((file) => file.includes("/chunks/"));
    expect(chunks.filter((chunk) => !code.some((text) => text.includes(basename(chunk))))).toEqual([]);
  });

  it("runs a scheduled job with no CDK installed, and shows it to the client and the doctor", async () => {
    expect(existsSync(join(folder, "node_modules/aws-cdk-lib"))).toBe(false);
    write("slotwise.yaml", SCHEDULE);
    const until = start("serve", "--gpus", "none", "--apply", "slotwise.yaml");
    const [, id] = await until(/run (\d+) \(hello\) succeeded/);
    await slotwise("schedule", "pause", "often");
    expect(await slotwise("logs", id)).toBe("hello from slot 0\n");

    const script = `import { createClient } from "slotwise"; console.log((await createClient().runs.get("${id}")).schedule);`;
    expect(await node("--input-type=module", "--eval", script)).toBe("often\n");
    expect(JSON.parse(await slotwise("doctor", "--json")).healthy).toBe(true);
    expect(await slotwise("backup", "saved")).toContain("Saved");
    expect(existsSync(join(folder, "node_modules/dynalite"))).toBe(false);
  }, 60_000);

  it("serves the dashboard and all that its page names", async () => {
    await start("serve", "--gpus", "none")(/ready/);
    const [address] = await start("ui", "--port", "0", "--no-open")(/http:\/\/\S+/);
    const page = await fetch(address);
    expect(page.headers.get("content-type")).toContain("text/html");
    const assets = [...(await page.text()).matchAll(/(?:src|href)="(?!data:)([^"]+)"/g)].map(([, path]) => path);
    expect(assets.join()).toContain(".js");
    for (const path of assets) {
      const asset = await fetch(new URL(path, address));
      expect([path, asset.status]).toEqual([path, 200]);
      expect(asset.headers.get("content-type")).not.toContain("text/html");
      expect((await asset.text()).length).toBeGreaterThan(0);
    }
  }, 60_000);

  it("exports the JSON Schemas", async () => {
    const fields = (name: string) =>
      node("--print", `Object.keys(require("slotwise/schemas/${name}").properties).join()`);
    expect(await fields("spec.json")).toContain("gpuMemory");
    expect(await fields("apply.json")).toContain("schedules");
  });

  it.runIf(existsSync("/usr/bin/systemd-analyze"))("has a unit in which systemd finds no fault", () => {
    const unit = join(installed, "examples/systemd/slotwise.service");
    // An unknown key or a bad value is only a line on stderr.
    const { status, stderr } = spawnSync("systemd-analyze", ["verify", unit], { encoding: "utf8" });
    expect([status, stderr.split("\n").filter((line) => line.includes("slotwise"))]).toEqual([0, []]);
  });

  describe("beside CDK", () => {
    beforeAll(async () => {
      const wanted = ["aws-cdk-lib", "constructs", "@types/node"];
      await run(folder, "npm", ["install", ...wanted.map((name) => `${name}@${manifest.devDependencies[name]}`)]);
    });

    it("synthesises a five-line app, with the Lambdas that came in the package", async () => {
      write("app.mjs", CDK_APP);
      await node("app.mjs");
      const { Resources } = JSON.parse(readFileSync(join(folder, "cdk.out/Team.template.json"), "utf8"));
      const lambdas = Object.values<{ Type: string; Properties }>(Resources).filter(
        (each) => /^Slotwise /.test(each.Properties?.Description) && each.Type === "AWS::Lambda::Function",
      );
      expect(lambdas).toHaveLength(8);
      for (const { Properties } of lambdas) {
        expect(readdirSync(join(folder, "cdk.out", `asset.${basename(Properties.Code.S3Key, ".zip")}`))).toEqual([
          "index.mjs",
        ]);
      }
    });

    it("can be required, as `cdk init` apps do", async () => {
      const types = 'typeof require("slotwise/cdk").Slotwise + typeof require("slotwise").createClient';
      expect(await node("--print", types)).toBe("functionfunction\n");
    });

    it("has types that hold under a strict tsc, which also checks the declarations themselves", async () => {
      write("use.mts", TYPED_USE);
      write("app.mts", CDK_APP);
      const flags = "--noEmit --strict --skipLibCheck false --module nodenext --target es2023 --types node".split(" ");
      expect(await node(resolve("node_modules/typescript/bin/tsc"), ...flags, "use.mts", "app.mts")).toBe("");
    });
  });
});
