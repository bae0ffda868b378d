import { expect, it } from "vitest";
import { useLocal } from "../../../support/local.ts";
import { logsOf, setGroup, statusesOf } from "../../../support/runs.ts";
import { useSchedules } from "../../../support/schedules.ts";

const paramsOf = async (h, id) => (await h.client.runs.list({ id })).map((run) => run.spec.params);
/** Exits with each of the codes in turn. */
const exiting = (...codes) => ({ shell: 'exit "$SLOTWISE_PARAM_CODE"', trials: codes.map((code) => ({ code })) });

it("draws for each run by its seed, so that the base repeats a search, also with a parameter more", async () => {
  const h = await useLocal();
  const search = { command: ["echo", "{{param.lr}}", "{{seed}}"], count: 3, sample: { lr: "log(1e-5,1e-1)" } };
  const first = await h.submit(search);
  const { seedBase } = await h.ended(first);
  const drawn = await paramsOf(h, first);
  expect(new Set(drawn.map(({ lr }) => lr)).size).toBe(3);
  expect(await logsOf(h, `${first}.2`)).toBe(`${drawn[2].lr} ${seedBase + 2}\n`);
  const again = await h.submit({ ...search, hold: true, seedBase, sample: { a: "int(1,9)", ...search.sample } });
  expect(await paramsOf(h, again)).toMatchObject(drawn);
});

it("multiplies trials with a sweep and the count, and takes what a trial lacks from params", async () => {
  const h = await useLocal();
  const spec = { command: ["echo", "{{param.b}}"], params: { b: "x" }, sweep: { c: [1, 2] }, count: 2, hold: true };
  const id = await h.submit({ ...spec, trials: [{ a: "010" }, { a: "1.10", b: "y" }] });
  const combinations = ["010x1", "010x2", "1.10y1", "1.10y2"].flatMap((each) => [each, each]);
  expect((await paramsOf(h, id)).map(({ a, b, c }) => a + b + c)).toEqual(combinations);
});

it("refuses a search that could not work, and warns only of what is true", async () => {
  const h = await useLocal();
  const preview = (spec) => h.client.runs.preview({ command: ["echo", "{{param.a}}"], ...spec });
  const sample = { a: "int(1,2)" };
  for (const [spec, message] of [
    [{ sample: { a: "log(0,1)" } }, "sample.a: expected log(a,b) with bounds above 0"],
    [{ sample, sweep: { a: [1] } }, 'sample: "a" is also in `sweep`'],
    [{ sample, params: { a: 1 } }, 'sample: "a" is also in `params`'],
    [{ trials: [{ a: 1 }], sweep: { a: [1] } }, 'sweep: "a" is also in `trials`'],
    [{ trials: [{ a: 1 }, { b: 1 }] }, "trials[1]: {{param.a}} has no value"],
    [{ trials: [] }, "at least one trial"],
    [{ trials: [{ a: 1 }, { a: "x".repeat(70_000) }, { a: 2 }] }, /over/],
    [{ params: { a: 1 }, minSucceeded: 1 }, "this is one run"],
    [{ sample, count: 2, minSucceeded: 3 }, "3 is more than the sweep's 2 runs"],
    [{ sample, count: 2, minSucceeded: 0.8 }, "a share such as 80%"],
    [{ command: undefined, sample, steps: { a: { shell: "true" } } }, "sample: a pipeline has none of its own"],
  ]) {
    await expect(preview(spec)).rejects.toThrow(message);
  }
  expect((await preview({ sample, count: 2, seed: false })).warnings).toEqual([]);
  expect((await preview({ sample })).warnings).toEqual([expect.stringContaining("--count N")]);
});

it("lets a sweep succeed with enough good runs, still tells what failed, and reruns that", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 0 });
  const ends = async (spec) => h.ended(await h.submit({ skipExitCode: 9, ...spec }));
  const [enough, tooFew, noResult] = await Promise.all([
    ends({ ...exiting(0, 1, 9), minSucceeded: "66%" }),
    ends({ ...exiting(0, 1, 0), minSucceeded: "67%" }),
    ends({ ...exiting(9, 1), minSucceeded: 1 }),
  ]);
  expect([enough, tooFew, noResult].map(({ status, reason }) => `${status}: ${reason}`)).toEqual([
    "succeeded: 1 failed of 3 runs; 2 had to succeed, and 2 did, counting 1 pruned or skipped",
    "failed: 1 failed of 3 runs; 3 had to succeed, and only 2 did",
    "failed: 1 failed of 2 runs; 1 had to succeed, and none did",
  ]);
  await h.client.runs.edit(`${enough.id}.1`, { set: { params: { code: 0 } } });
  expect(await h.client.runs.rerun({ ids: [enough.id] })).toMatchObject({ changed: 1 });
  expect(await h.ended(enough.id)).toMatchObject({ status: "succeeded", reason: null, counts: { succeeded: 2 } });
});

it("waits for every run, goes on past one that is cancelled, and stays cancelled as a whole", async () => {
  const h = await useLocal();
  const search = { command: ["true"], count: 2, minSucceeded: 1, hold: true };
  const pipeline = await h.submit({ steps: { search, next: { after: "search", command: ["true"] } } });
  const whole = await h.submit(search);
  await h.client.runs.release({ ids: [`${pipeline}.search.0`, `${whole}.0`] });
  await Promise.all([`${pipeline}.search.0`, `${whole}.0`].map(h.ended));
  expect((await h.run(whole)).status).toBe("held");
  await h.client.runs.cancel({ ids: [`${pipeline}.search.1`, whole] });
  expect((await h.ended(pipeline)).status).toBe("succeeded");
  expect(await h.ended(whole)).toMatchObject({ status: "cancelled", reason: "1 cancelled of 2 runs" });
});

it("does not take a search that another step's failure cut short for done, and finishes it on a rerun", async () => {
  const h = await useLocal();
  const search = { command: ["true"], count: 2, minSucceeded: 1, hold: true };
  const other = { shell: `test -e ${h.scratch}/tried || { touch ${h.scratch}/tried; exit 1; }`, hold: true };
  const id = await h.submit({ steps: { search, other } });
  await h.client.runs.release({ ids: [`${id}.search.0`] });
  await h.ended(`${id}.search.0`);
  await h.client.runs.release({ ids: [`${id}.other`] });
  await h.ended(id);
  expect((await h.run(`${id}.search`)).status).toBe("cancelled");
  await h.client.runs.rerun({ ids: [`${id}.other`] });
  await h.until(async () => (await statusesOf(h, id))["search.1"] !== "cancelled");
  await h.client.runs.release({ ids: [id] });
  expect((await h.ended(id)).status).toBe("succeeded");
  expect((await h.run(`${id}.search`)).counts).toEqual({ succeeded: 2 });
});

it("tells triggers and notifications that a sweep with enough good runs succeeded", async () => {
  const { h, world, schedules } = await useSchedules();
  world.pick = () => null;
  for (const end of ["succeeded", "failed"]) await schedules.set(end, { on: `run.${end}`, resolver: "pick" });
  const sweep = { ...exiting(0, 1), minSucceeded: 1, name: "search" };
  const [quiet, told] = [await h.submit({ ...sweep, notify: "error" }), await h.submit({ ...sweep, notify: "end" })];
  await Promise.all([quiet, told].map(h.ended));
  await h.until(async () => world.calls.length === 2 && world.notifications.length > 0);
  await h.local.idle();
  expect(world.calls.map(({ schedule }) => schedule)).toEqual(["succeeded", "succeeded"]);
  expect(world.notifications).toEqual([`Slotwise sweep ${told} succeeded: search`]);
});
