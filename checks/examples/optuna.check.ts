import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { followReadme } from "./readme.ts";

it("lets Optuna drive several runs at once, and tells it which failed", async () => {
  const { status } = spawnSync("python3", ["-c", "import optuna"]);
  expect(status, "this check needs a python3 on PATH that has Optuna, which conda-forge has").toBe(0);
  const [printed = "", listed = ""] = await followReadme("optuna", "slotwise status --all --json");
  const runs = JSON.parse(listed).runs.toSorted((a, b) => a.id - b.id);
  const told = new Map([...printed.matchAll(/\(run (\d+)\): (\w+)/g)].map(([, id, state]) => [id, state]));
  expect(runs).toHaveLength(16);
  expect(new Set(told.values())).toEqual(new Set(["COMPLETE", "FAIL"]));
  for (const { id, status } of runs) expect(told.get(id)).toBe(status === "succeeded" ? "COMPLETE" : "FAIL");

  expect(runs.some(({ endedAt }, at) => runs[at + 1]?.createdAt < endedAt)).toBe(true);
  const losses = runs.filter(({ status }) => status === "succeeded").map(({ results }) => results.loss);
  expect(Number(/^best: .*?loss (\S+),/m.exec(printed)?.[1])).toBe(Math.min(...losses));
});
