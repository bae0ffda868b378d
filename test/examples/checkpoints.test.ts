import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { cliJson, cliText } from "../support/cli.ts";
import { useLocal } from "../support/local.ts";

it("goes on from its checkpoint, starts over when fresh, and gives its result to get", async () => {
  const h = await useLocal();
  const place = { home: h.home, cwd: h.scratch };
  const file = resolve("examples/checkpoints/job.yaml");
  expect(await cliText(["run", "--wait", "--file", file, "--param", "steps=1"], place)).toContain("starting at step 0");
  const again = async (...flags) => {
    await cliText(["rerun", "1", "--force", ...flags], place);
    await h.untilStatus("1", "succeeded");
    return cliText(["logs", "1"], place);
  };
  expect(await again()).toContain("starting at step 1");
  expect(await again("--fresh")).toContain("starting at step 0");
  await cliJson(["get", "1"], place);
  expect(JSON.parse(readFileSync(join(h.scratch, "1/checkpoint.json"), "utf8"))).toMatchObject({ step: 1 });
});
