import { describe, expect, it } from "vitest";
import { useLocal } from "../../../support/local.ts";
import { report } from "../../../support/reports.ts";
import { logsOf, statusesOf } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };
const inFirstAttempt = (shell: string) => `if [ $SLOTWISE_ATTEMPT = 1 ]; then ${shell}; fi`;
const lenient = { count: 2, seed: true, minSucceeded: 1, shell: inFirstAttempt("exit $SLOTWISE_INDEX") };

describe("a rerun", () => {
  it("that fails at once for another missing value leaves the other steps blocked", async () => {
    const h = await useLocal();
    const needing = (...names: string[]) => ({ command: ["echo", ...names.map((x) => `{{steps.a.results.${x}}}`)] });
    const steps = { a: TRUE, b: { after: ["a"], ...needing("x", "y") }, c: { hold: true, ...TRUE } };
    const id = await h.submit({ steps });
    await h.ended(id);
    await h.client.runs.edit(`${id}.b`, { set: needing("y") });
    await h.client.runs.rerun(`${id}.b`);
    await h.ended(id);
    expect((await h.run(`${id}.b`)).reason).toContain("steps.a.results.y has no value");
    expect(await statusesOf(h, id)).toEqual({ a: "succeeded", b: "failed", c: "cancelled" });
  });

  it("of a pipeline spares a search that had enough, and one of that search voids what came after", async () => {
    const h = await useLocal();
    const last = { after: ["publish"], shell: `${inFirstAttempt(report({ old: true }))}; [ $SLOTWISE_ATTEMPT = 3 ]` };
    const id = await h.submit({ steps: { train: lenient, publish: { after: ["train"], ...TRUE }, last } });
    await h.ended(id);
    expect(await h.client.runs.rerun(id)).toMatchObject({ changed: 1 });
    await h.ended(id);
    expect((await h.run(`${id}.publish`)).attempts).toHaveLength(1);
    expect((await h.run(`${id}.last`)).results).toEqual({ old: true });

    await h.client.runs.rerun(`${id}.train`);
    expect((await h.ended(id)).status).toBe("succeeded");
    expect((await h.run(`${id}.last`)).results).toEqual({});
  });

  it("by force voids the results even if it is cancelled before the job has stopped", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const shell = `trap '' TERM; ${report({ old: true })}; "$@"`;
    const id = await h.submit({ command: ["sh", "-c", shell, "sh", ...gate.command] });
    await h.until(async () => (await h.run(id)).results.old);
    await h.client.runs.rerun(id, { force: true });
    await h.client.runs.cancel(id);
    gate.open(0);
    expect((await h.ended(id)).results).toEqual({});
  });

  it("by force spares the trials that still wait a comparison with void results", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const shell = `case $SLOTWISE_INDEX/$SLOTWISE_ATTEMPT in
      0/1) ${report({ step: 1, acc: 0.99 })};;
      0/2) ${report({ step: 1, acc: 0.5 })};;
      1/1) ${report({ step: 1, acc: 0.6 })}; "$@";;
    esac`;
    const command = ["sh", "-c", shell, "sh", ...gate.command];
    const id = await h.submit({ command, count: 2, goal: "max:acc", prune: true, hold: true });
    await h.client.runs.release(`${id}.0`);
    await h.ended(`${id}.0`);
    await h.client.runs.rerun(id, { force: true });
    await h.ended(`${id}.0`);
    await h.client.runs.release(`${id}.1`);
    await h.until(async () => (await h.run(`${id}.1`)).results.acc);
    gate.open(0);
    expect(await h.ended(id)).toMatchObject({ pruned: 0, best: { id: `${id}.1` } });
  });

  it("upstream has a live trial judged by what it reports anew", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const shell = `case $SLOTWISE_INDEX/$SLOTWISE_ATTEMPT in
      0/*) ${report({ step: 1, acc: 0.5 })};;
      1/1) ${report({ step: 1, acc: 0.9 })}; "$@";;
      1/2) ${report({ step: 1, acc: 0.1 })}; "$@";;
    esac`;
    const command = ["sh", "-c", shell, "sh", ...gate.command];
    const fine = { after: ["coarse"], command, count: 2, goal: "max:acc", prune: true };
    const id = await h.submit({ steps: { coarse: lenient, fine } });
    await h.until(async () => (await h.run(`${id}.fine.1`)).results.acc);
    await h.client.runs.rerun(`${id}.coarse`);
    expect((await h.ended(`${id}.fine.1`)).pruned).toBe(true);
  });
});

it("keeps with a result the parameters that it came from, whatever is edited later", async () => {
  const h = await useLocal();
  const shell = 'echo "@slotwise {\\"acc\\": $SLOTWISE_PARAM_BATCH}"; [ $SLOTWISE_INDEX/$SLOTWISE_ATTEMPT != 1/1 ]';
  const train = { count: 2, params: { batch: 64 }, goal: "max:acc", shell };
  const use = { after: ["train"], command: ["echo", "{{steps.train.best.params.batch}}"] };
  const id = await h.submit({ steps: { train, use } });
  await h.ended(id);
  await h.client.runs.edit(`${id}.train`, { set: { params: { batch: 16 } } });
  await h.client.runs.rerun(id);
  await h.ended(id);
  const { runs } = await h.client.runs.results(`${id}.train`);
  expect(runs.map(({ params, results }) => [params.batch, results.acc].join())).toEqual(["64,64", "16,16"]);
  expect(await logsOf(h, `${id}.use`)).toBe("64\n");
  expect((await h.call("getRunSpec", { params: { id: `${id}.train.0` } })).spec.params).toEqual({ batch: "64" });
});
