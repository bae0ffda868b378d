import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { ComputeClass, Settings } from "../../../../shared/contract/settings.ts";
import { parseDuration, parseSize } from "../../../../shared/contract/units.ts";
import { checkRunSpec } from "../../../../shared/rules/spec/check.ts";
import { commandLine } from "../../../../shared/rules/spec/command-line.ts";
import { effectiveSpec } from "../../../../shared/rules/spec/effective.ts";
import { place } from "../../../../shared/rules/spec/placement.ts";

const gpuClass = (
  name: string,
  gigabytes: number,
  hourlyPrice: number,
  hosts: ComputeClass["hosts"],
): ComputeClass => ({
  name,
  gpuType: name,
  gpuMemory: gigabytes * 1024,
  hosts,
  disk: 200 * 1024,
  hourlyPrice,
  queue: name,
  spotQueue: `${name}-spot`,
  spotCeiling: 50,
});
const classes = [
  gpuClass("a100", 40, 1.5, [[8, 96, 1_000_000]]),
  gpuClass("l40s", 48, 2, [
    [1, 16, 120_000],
    [4, 96, 700_000],
  ]),
  gpuClass("l4", 24, 1, [[1, 16, 60_000]]),
];

function checkOnAws(spec) {
  const settings = { classes, hostProcesses: false, multiNodeObstacle: "there are no private subnets" } as Settings;
  const around = {
    slots: 1,
    defaults: {},
    inherited: { all: {}, group: {}, slots: {} },
    limits: new Map(),
    caps: new Map(),
  };
  checkRunSpec(settings, { command: ["train"], ...spec }, around);
}

describe("placement", () => {
  it.each([
    [{ gpus: 1 }, false, "l4"],
    [{ gpuMemory: 40 * 1024 }, false, "l40s"],
    [{ gpus: 8 }, false, "a100"],
    [{ gpuType: "L4" }, true, "l4-spot"],
    [{ gpus: 1, memory: 100_000 }, false, "l40s"],
    [{ gpus: 1, spot: true, maxPrice: 0.6 }, false, "l4-spot"],
  ])("puts %j (Spot: %s) on %s, by the price of the whole host", (spec, spot, queue) => {
    expect(place(classes, effectiveSpec(spec, {}), spot).queue).toBe(queue);
  });

  it.each([
    [{ gpus: 1, maxPrice: 0.6 }, "The cheapest is l4 at up to $1.00 an hour"],
    [{ gpuType: "h100" }, "Known types: a100, l40s, l4."],
    [{ gpus: 1, disk: 300 * 1024 }, "disk: no host that fits has 300 GB. The most is 200 GB."],
    [{ gpus: 1, nodes: 2 }, "nodes: there are no private subnets"],
    [{ gpus: 1, env: { CUDA_VISIBLE_DEVICES: "0" } }, "on AWS, ECS assigns the GPUs"],
    [{ gpus: 1, logDir: "/logs" }, "logDir: expected s3://BUCKET/PREFIX"],
    [{ gpus: 1, secrets: { KEY: "secretsmanager:wandb-secret" } }, /^secrets.KEY: .*"wandb-secret".*its full ARN/],
    [{ gpus: 1, secrets: { KEY: "secretsmanager:wandb-secret:token::" } }, 'cannot find "wandb-secret" by name'],
  ])("refuses %j on AWS", (spec, message) => {
    expect(() => checkOnAws(spec)).toThrow(message);
  });

  it.each([
    "secretsmanager:wandb-token",
    "secretsmanager:wandb:api-secret",
    "ssm:/ml/wandb-secret",
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:wandb-secret-a1B2c3",
  ])("takes the secret %s on AWS", (KEY) => {
    expect(() => checkOnAws({ gpus: 1, secrets: { KEY } })).not.toThrow();
  });
});

it("carries any arguments through sh exactly, in a form that Batch accepts", () => {
  const word = fc
    .array(fc.constantFrom("'", '"', "\\", "$x", "`", " ", "\n", "Ref:", ":", "Ref::", "*", "é", ";"))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), (words) => {
      const [program = "", ...rest] = commandLine(effectiveSpec({ command: ["printf", "%s\\0", ...words] }, {}), {
        index: 0,
        params: {},
      });
      expect(rest.filter((argument) => argument === "" || argument.includes("Ref::"))).toEqual([]);
      expect(execFileSync(program, rest, { encoding: "utf8" }).split("\0").slice(0, -1)).toEqual(words);
    }),
    { seed: 1, numRuns: 40 },
  );
});

it("reads durations and sizes as people type them", () => {
  expect(["90", "90s", "1h30m", " 1H 30 min", "7d", "1.5h", "1h30", "5 parsecs", ""].map(parseDuration)).toEqual([
    90,
    90,
    5400,
    5400,
    604800,
    5400,
    undefined,
    undefined,
    undefined,
  ]);
  expect(["16GB", "16G", "16GiB", "16 gb", "512", "1.5t", "16,5GB", "GB"].map(parseSize)).toEqual([
    16384,
    16384,
    16384,
    16384,
    512,
    1572864,
    undefined,
    undefined,
  ]);
});

it("names a run after its program, and a shell line that starts with none `shell`", () => {
  const lines = ["./bin/train.sh --fast", "true; false", '[ -n "$A" ] && train', "A=1 train"];
  expect(lines.map((shell) => effectiveSpec({ shell }, {}).name)).toEqual(["train.sh", "true", "shell", "shell"]);
});
