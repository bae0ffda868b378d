import { resolve } from "node:path";
import { expect, it } from "vitest";
import { cli } from "../support/cli.ts";
import { useLocal } from "../support/local.ts";

it("runs the example pipeline as its first lines say", async () => {
  const { home } = await useLocal();
  await cli(["group", "set", "pipelines", "--parallel", "3"], { home });
  const result = await cli(["run", "--wait", "--file", resolve("examples/pipeline/pipeline.yaml")], { home });
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining("best is 800 points with 8 layers") });
});
