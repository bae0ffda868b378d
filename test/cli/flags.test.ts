import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type Harness, startHarness } from "../support/local.ts";
import { shellOf } from "./shell.ts";

let harness: Harness;
let shell: ReturnType<typeof shellOf>;

beforeAll(async () => {
  harness = await startHarness({ gpus: "0:24GB" });
  shell = shellOf(harness);
});
afterAll(() => harness.close());

const preview = async (args: string[], options = {}) => (await shell.json(["run", "--dry-run", ...args], options)).spec;

it("lays flags over a file, and --env over --env-file", async () => {
  writeFileSync(join(harness.scratch, "vars"), "A=file\nB=file\n");
  const stdin = "shell: old\nretries: 1\ntimeout: 1m\nenv: { C: spec }";
  const flags = "--env A=flag --env-file vars --env MINE --retries 2 --tag a --tag b --file - -- echo --json".split(
    " ",
  );
  const spec = await preview(flags, { stdin, env: { MINE: "mine" } });
  expect(spec).toMatchObject({ command: ["echo", "--json"], retries: 2, timeout: 60, tags: ["a", "b"] });
  expect(spec.env).toEqual({ A: "flag", B: "file", C: "spec", MINE: "mine" });
  expect(spec.shell).toBeUndefined();
});

it("sends the caller's folder and only the listed variables", async () => {
  const spec = await preview("--log-dir logs --secret K=file:key -- true".split(" "), { env: { HF_TOKEN: "secret" } });
  expect(spec).toMatchObject({ logDir: `${harness.scratch}/logs`, secrets: { K: `file:${harness.scratch}/key` } });
  expect(spec.caller).toEqual({ cwd: harness.scratch, env: { PATH: process.env.PATH, HOME: harness.home } });
});

it("reaches any field with --set", async () => {
  const sets = ["Retry-Delay=1m", "params.opt.lr=1.10", "tags=[a, 007]", "metadata.a.n=5", "metadata.a.v=1.10"];
  expect(await preview([...sets.flatMap((set) => ["--set", set]), "true"])).toMatchObject({
    retryDelay: 60,
    params: { "opt.lr": "1.10" },
    tags: ["a", "007"],
    metadata: { a: { n: 5, v: "1.10" } },
  });
});

it("gives HTCondor's names their meaning there", async () => {
  const flags =
    "--request-gpus 1 --request-memory 512 --job-bid 15 --num-processes 3 --concurrency-limit 2 --use-random-seed";
  expect(await preview([...flags.split(" "), "--executable-args", `-n "a b"`, "--", "/bin/echo"])).toMatchObject({
    command: ["/bin/echo", "-n", "a b", "--seed", "{{seed}}"],
    gpus: 1,
    memory: 512,
    priority: 15,
    count: 3,
    limits: { echo: 1 },
  });
  expect(await shell.json("limit list")).toEqual({ limits: [] });
});

it.each([
  ["run --gpu-memory lots -- true", /^error: --gpu-memory lots: expected a size/],
  ["run --request-gpu-memory 200GB -- true", /^error: --request-gpu-memory 200GB: .*24 GB/],
  ["run --concurrency-limit 2 --group nope -- true", /unknown group "nope".*default/],
  ["run --env NOT_SET -- true", /^error: --env NOT_SET: NOT_SET is not set/],
  ["run --env SLOTWISE_SLOT=1 -- true", /^error: --env SLOTWISE_SLOT: .*reserved/],
  ["run --secret KEY=hunter2 -- true", /^error: --secret KEY: expected a reference/],
  ["run --set colour=red -- true", /metadata\.colour/],
  ["run --sweep lr -- true", /^error: --sweep lr: expected NAME=VALUE1,VALUE2/],
  ["run --sweep lr=1,2, -- true", /one of the values is empty/],
  ["run --shell a -- b", /not both/],
  ["run --gpu 1 -- true", /Did you mean --gpus/],
  ["run python train.py --gpus 1", /--gpus comes after the command/],
  ["run", /nothing to run/],
  ["stauts", /Did you mean status/],
  ["status --status done", /^error: --status done: expected one of held/],
  ["cancel", /say what to cancel/],
  ["show train", /expected a run id/],
  ["wait 999", /999/],
  ["edit 1 2 --priority 1", /one id/],
  ["env set A=1", /one of --run ID, --group NAME and --all/],
  ["group set g --slot-env A=1", /SLOT:NAME=VALUE/],
])("refuses `%s` with status 2, and changes nothing", async (line, message) => {
  expect(await shell.attempt(line)).toEqual({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect({ ...(await shell.json("status --all")), ...(await shell.json("limit list")) }).toEqual({
    runs: [],
    limits: [],
  });
});
