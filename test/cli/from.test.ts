import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { useTeam } from "../shared/usecases/people/team.ts";
import { report } from "../support/reports.ts";
import { useShell } from "./shell.ts";

it("repeats one run of a search with its parameters, seed, index and folder, under new flags", async () => {
  const { harness, text, json } = await useShell();
  const folder = join(harness.scratch, "code");
  mkdirSync(folder);
  writeFileSync(join(folder, "job.sh"), 'echo "$@" $SLOTWISE_INDEX $SLOTWISE_SEED');
  await text("group set default --retries 2");
  const flags = "--count 3 --sample lr=log(1e-3,1) --param epochs=1 --goal max:acc --prune --hold --delay 1h";
  const id = await text(`run ${flags} -- sh job.sh {{param.lr}} {{param.epochs}} {{index}}`, { cwd: folder });
  const { spec, seed } = await json(`show ${id}.2`);
  expect(await text(`run --wait --from ${id}.2 --param epochs=9`)).toBe(`${spec.params.lr} 9 2 2 ${seed}`);
  expect(await harness.client.runs.spec(`${id}.2`)).not.toHaveProperty("retries");
});

it("repeats a sweep or a pipeline with the same draws, and gives no step a seed that had none", async () => {
  const { harness, text } = await useShell();
  const search = { command: ["true"], count: 2, sample: { x: "uniform(0,1)" }, goal: "max:a", prune: true };
  const drawn = async (id) =>
    (await harness.client.runs.list({ id })).map(({ spec, seed }: any) => [spec.params, spec.prune, seed]);
  const sweep = await harness.submit({ ...search, hold: true });
  const pipeline = await harness.submit({ steps: { search, other: { command: ["true"] } }, hold: true });
  for (const id of [sweep, pipeline, `${pipeline}.search`]) {
    expect(await drawn(await text(`run --from ${id} --hold`))).toEqual(await drawn(id));
  }
  const reseeded = await drawn(await text(`run --from ${pipeline} --hold --seed-base 5`));
  expect(reseeded.map(([, , seed]) => seed)).toEqual([5, 6, null]);
});

it("repeats a step with the values that it took, filled once, and refuses one that has none yet", async () => {
  const { harness, text, attempt } = await useShell();
  const command = ["echo", "{{steps.first.results.name}}"];
  const next = { after: "first", when: "true", always: true, command };
  const steps = { first: { shell: report({ name: "{{index}}" }) }, next, many: { ...next, count: 1 } };
  const id = await harness.submit({ steps, hold: true });
  expect((await attempt(`run --from ${id}.next`)).stderr).toContain("has not taken its values");
  await text(`release ${id}`);
  await harness.ended(id);
  for (const step of ["next", "many"]) expect(await text(`run --wait --from ${id}.${step}`)).toBe("{{index}}");
});

it("hands a caller's variables only back to them", async () => {
  const { alice, bob } = await useTeam();
  const caller = { cwd: "/code", env: { HOME: "/home/alice" } };
  const params = { id: await alice.submit({ command: ["true"], hold: true, caller }) };
  expect((await alice.call("getRunSpec", { params })).spec.caller).toEqual(caller);
  expect((await bob.call("getRunSpec", { params })).spec.caller).toEqual({ cwd: "/code" });
});

it("reads a search from a file as typed, and lets a flag take a parameter from it", async () => {
  const { json, text } = await useShell();
  const stdin = `command: [echo]
sample:
  lr: log(1e-5, 1e-1)
sweep: { n: [1, 2] }
trials:
  - { v: 1.10, on: no }
  - { v: 007 }
min-succeeded: 80%
`;
  const { spec, runs } = await json("run --dry-run --file -", { stdin });
  expect([spec.trials, spec.minSucceeded, runs]).toEqual([[{ v: "1.10", on: "no" }, { v: "007" }], "80%", 4]);
  expect(
    (await json("run --dry-run --file -", { stdin: await text("run --dry-run --file -", { stdin }) })).spec,
  ).toEqual(spec);
  expect((await json(["run", "--dry-run", "--sample", "n = INT( 1, 2 )", "--", "true"])).spec.sample).toEqual({
    n: "INT( 1, 2 )",
  });
  expect(await json("run --dry-run --file - --param lr=1 --param n=3", { stdin })).toMatchObject({ runs: 2 });
});
