import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { createGate, temporaryFolder } from "../../test/support/jobs.ts";
import { followReadme } from "./readme.ts";

const TRIALS = 16;
const AT_ONCE = 4;

/** A trial takes no longer than a submit, so trials overlap for certain only if they are held. */
function holdTrialsAtGate(python: string) {
  const folder = temporaryFolder();
  const gate = createGate(folder);
  const script = `#!/bin/sh\n[ -z "$SLOTWISE_RUN_ID" ] || (${gate.shell})\nexec '${python}' "$@"\n`;
  writeFileSync(join(folder, "python3"), script, { mode: 0o755 });
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    gate.close();
  });
  return gate;
}

it("lets Optuna drive several runs at once, and tells it which failed", async () => {
  const python = spawnSync("python3", ["-c", "import optuna, sys; print(sys.executable)"], { encoding: "utf8" });
  expect(python.status, "this check needs a python3 on PATH that has Optuna, which conda-forge has").toBe(0);
  const gate = holdTrialsAtGate(python.stdout.trim());
  void gate.reached(AT_ONCE).then(() => {
    for (let trial = 0; trial < TRIALS; trial++) gate.open();
  });

  const [printed = "", listed = ""] = await followReadme("optuna", "slotwise status --all --json");
  expect(gate.pids(), `no trial is let go until ${AT_ONCE} run at once`).toHaveLength(TRIALS);
  const runs = JSON.parse(listed).runs.toSorted((a, b) => a.id - b.id);
  const told = new Map([...printed.matchAll(/\(run (\d+)\): (\w+)/g)].map(([, id, state]) => [id, state]));
  expect(runs).toHaveLength(TRIALS);
  // The example's seed makes the fifth diverge. Optuna draws its first ten at random, however the others end.
  expect(runs[4].status).toBe("failed");
  for (const { id, status } of runs) expect(told.get(id)).toBe(status === "succeeded" ? "COMPLETE" : "FAIL");

  const losses = runs.filter(({ status }) => status === "succeeded").map(({ results }) => results.loss);
  expect(Number(/^best: .*?loss (\S+),/m.exec(printed)?.[1])).toBe(Math.min(...losses));
});
