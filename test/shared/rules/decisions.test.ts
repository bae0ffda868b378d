import { describe, expect, it } from "vitest";
import { specSchema } from "../../../shared/contract/schema/spec.ts";
import type { Settings } from "../../../shared/contract/settings.ts";
import { checkDecisions } from "../../../shared/rules/decisions/check.ts";
import { decideStep } from "../../../shared/rules/decisions/decision.ts";
import { plannedEntry } from "../../../shared/rules/sets/plan.ts";
import { habitWarnings } from "../../../shared/rules/spec/habits.ts";
import { orderSteps } from "../../../shared/rules/spec/steps.ts";

const settings = { hostProcesses: true, outputs: { path: "/out" } } as Settings;

/** A pipeline that ends in this step. */
function pipelineWith(last: object) {
  return specSchema.parse({
    params: { n: "3", "opt.lr": "0.1" },
    steps: {
      train: { sweep: { lr: [1, 2] }, goal: "max:acc" },
      copies: { count: 2 },
      away: { at: "partner" },
      "my-step": { after: ["train", "copies", "away"] },
      a: { after: ["my-step"] },
      beside: {},
      last: { after: ["a"], ...last },
    },
  });
}

function checked(last: object) {
  const spec = pipelineWith(last);
  checkDecisions(settings, spec, orderSteps(spec));
  return spec;
}

/** The last step, once it is decided on these results of all others. No sweep has a best run. */
function decided(last: object, results: object) {
  const spec = checked(last);
  const plan = { id: "1", spec, source: { createdAt: 0 }, defaults: {}, seedBase: 0, steps: orderSteps(spec) };
  const values = Object.fromEntries(Object.entries(results).map(([name, value]) => [name, { value }]));
  const attempts = [{ number: 1, jobs: [{ copies: [{ startedAt: 0 }] }] }];
  const entries = plan.steps.map((_, position): any => plannedEntry(plan, [position]));
  const ended = { status: "succeeded", reported: { values }, attempts };
  const earlier = new Map(plan.steps.map((step, at) => [step, { entry: { ...entries[at], ...ended } }]));
  decideStep(entries.at(-1), { settings, earlier, now: 0 });
  return entries.at(-1);
}

describe("a condition", () => {
  const results = { acc: 0.95, x: 3, loss: "NaN", top: "Infinity", ok: true, "val/acc": 1, constructor: "b.pt" };

  it.each([
    ["steps.a.results.acc * 100 > 90 && 1 - steps.a.results.acc < 0.1", true],
    ["steps.a.results.x == 3 && 3 == steps.a.results.x && steps.a.results.x / 2 == 1.5", true],
    ["steps.a.results.x in [1, 2.5, 3] && double(params.n) == 3", true],
    ['steps["my-step"].results["val/acc"] >= 1 && params["opt.lr"] == "0.1"', true],
    ['steps.a.results.ok && steps.a.results.constructor.endsWith(".pt")', true],
    ['steps.a.status in ["succeeded", "skipped"] && "x" in steps.a.results', true],
    ["!has(steps.a.results.old) || steps.a.results.acc > steps.a.results.old", true],
    ["True", true],
    ["has(steps.train.best.id) || has(steps.train.best.results.acc)", false],
    ['has(params.force) && params.force == "yes"', false],
    ["steps.a.results.loss < 1 || steps.a.results.loss >= 1 || steps.a.results.top > 1", false],
  ])("%s is %s", (when, holds) => {
    expect(decided({ when }, results)).toMatchObject(holds ? { inputs: {} } : { status: "skipped", bypassed: true });
  });

  it.each([
    ["steps.a.results.acx > 1", 'steps.a.results.acx has no value: 1.a reported only "acc", "x",'],
    ["steps.train.best.results.acc > 1", 'no run of 1.train succeeded with a finite "acc"'],
    ["steps.a.results.constructor > 1", 'as steps.a.results.constructor is "b.pt"'],
    ["steps.a.results.acc", "gives neither true nor false, as steps.a.results.acc is 0.95"],
  ])("%s fails its step", (when, reason) => {
    expect(decided({ when }, results)).toMatchObject({ status: "failed", reason: expect.stringContaining(reason) });
  });

  it.each([
    ["steps.trian.id == 'x'", 'steps.last.when: steps.trian.id: unknown step "trian". Did you mean "train"?'],
    ["steps.a.result.x > 1", 'Did you mean "results"?'],
    ["steps.a.results.x >", "at character 20"],
    ["steps.a.results.x > 1 and true", "Write &&"],
    ["steps.a.results.ok == True", "lower case"],
    ["steps.a.results.x = 1", "Write =="],
    ["0 < steps.a.results.x < 1", "a < x && x < b"],
    ["{{steps.a.results.x}} > 1", "without braces"],
    ["'{{steps.a.results.x}}' == 'b'", "braces are not filled"],
    ["steps.my-step.results.x > 1", 'Write steps["my-step"]'],
    ["steps.a.results.val/acc > 1", 'results["val/acc"]'],
    ["steps.a.results.val.acc > 1", 'results["val.acc"]'],
    ['has(steps["my-step"].results.x)', '"X" in steps'],
    ["params.n == 3", "double(params.X)"],
    ["steps.train.best.params.lr > 1", "double(params.X)"],
    ["params.m == '3'", 'unknown parameter "m"'],
    ["steps.a.status == 'success'", 'no step ends as "success"'],
    ["steps.a.id", "has to be true or false"],
    ["steps[params.n].id == '1'", "name the step"],
    ["[1].all(x, x > 0)", 'no function "all"'],
    ["steps.a.id.matches('(a+)+$')", 'no function "matches"'],
    [`${"(".repeat(40)}true${")".repeat(40)}`, "Depth"],
    [`${"true && ".repeat(200)}true`, "up to 1000 characters"],
  ])("%s is refused", (when, message) => {
    expect(() => checked({ when })).toThrow(message);
  });

  it("is only for a step", () => {
    expect(() => checkDecisions(settings, { when: "true" }, [])).toThrow("only a step of a pipeline");
    expect(() => orderSteps({ when: "true", steps: { a: {} } })).toThrow("Give it to a step");
  });
});

describe("a placeholder", () => {
  it.each([
    ["beside.id", "steps.last: {{steps.beside.id}}: this step does not come after beside"],
    ["last.id", "from itself"],
    ["a", "expected one of status, id, outputDir, results, params"],
    ["a.results", "steps.a.results.NAME"],
    ["a.id.x", "id is text"],
    ["a.results.step", 'no result can have the name "step"'],
    ["a.best.id", "a is no sweep"],
    ["copies.best.id", "copies has no `goal`"],
    ["train.results.acc", "Write steps.train.best.results"],
    ["train.best.params.lt", 'Did you mean "lr"?'],
    ["away.outputDir", "runs at the peer partner"],
  ])("steps.%s is refused", (name, message) => {
    expect(() => checked({ parties: { p: { env: { X: `{{steps.${name}}}` } } } })).toThrow(message);
  });

  it("fails its step for a value that no process could take", () => {
    const command = ["{{steps.a.results.x}}"];
    expect(decided({ command }, { x: "a\0b" }).reason).toContain("steps.a.results.x has a NUL character");
    expect(decided({ command }, { x: "a".repeat(9000) }).reason).toContain("9000 characters");
  });

  it.each([
    [{ command: ["echo", "{{ steps.a.id }}"] }, "is not filled; write {{steps.a.id}}"],
    [{ shell: "echo {{steps.a.id}}" }, 'not filled in a shell line; set `env: { VALUE: "{{steps.a.id}}" }`'],
    [{ command: ["bash", "-ec", "echo {{steps.a.id}}"] }, "as code"],
    [{ params: { from: "{{steps.a.id}}" } }, "not filled in `params`"],
    [{ sweep: { from: ["x", "{{steps.a.id}}"] } }, "not filled in `sweep`"],
    [{ trials: [{ from: "{{steps.a.id}}" }] }, "not filled in `trials`"],
  ])("in %j gets a warning", (last, warning) => {
    expect(habitWarnings(checked(last))).toEqual([expect.stringContaining(warning)]);
  });

  it("gets none as an argument of a script, or if it names no step of this pipeline", () => {
    const command = ["sh", "-c", 'echo "$1"', "sh", "{{steps.a.id}}", "{{ steps.build.outputs.tag }}"];
    expect(habitWarnings(checked({ command }))).toEqual([]);
  });
});
