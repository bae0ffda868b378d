import { describe, expect, it } from "vitest";
import { useLocal } from "../../support/local.ts";
import { report } from "../../support/reports.ts";
import { logsOf, statusesOf } from "../../support/runs.ts";

const ok = { command: ["true"] };
const reporting = (fields: object) => ({ shell: report(fields) });
const printing = (...words: string[]) => ({ command: ["printf", "%s|", ...words] });

describe("values of earlier steps", () => {
  it("fills arguments and variables once, from the best run of a sweep and from any step upstream", async () => {
    const h = await useLocal();
    const model = `$(touch ${h.scratch}/ran); '{{index}}' {{steps.train.id}}`;
    const id = await h.submit({
      steps: {
        train: {
          sweep: { lr: ["0.10", "0.30"] },
          goal: "max:acc",
          command: ["printf", '@slotwise {"acc": %s}\\n', "{{param.lr}}"],
        },
        "my-test": { after: ["train"], ...reporting({ "val/acc.top-1@5": 0.5, model, done: true }) },
        use: {
          after: ["my-test"],
          env: { MODEL: "{{steps.my-test.results.model}}" },
          command: [
            ...["sh", "-c", 'printf "%s|" "$MODEL" "$@"', "sh"],
            ...["id", "params.lr", "results.acc", "outputDir"].map((name) => `{{steps.train.best.${name}}}`),
            "{{steps.train.status}}/{{steps.my-test.results.val/acc.top-1@5}}/{{steps.my-test.results.done}}",
          ],
        },
      },
    });
    expect((await h.ended(id)).status).toBe("succeeded");
    const { outputDir } = await h.run(`${id}.train.1`);
    expect(await logsOf(h, `${id}.use`)).toContain(`${model}|${id}.train.1|0.30|0.3|${outputDir}|succeeded/0.5/true|`);
    const use = await h.run(`${id}.use`);
    expect(use.inputs["steps.train.best.id"]).toBe(`${id}.train.1`);
    expect(use.attempts[0]?.spec?.env?.MODEL).toBe(model);
  });

  it("fails a step by name for a value that is missing, until an edit gives the value itself", async () => {
    const h = await useLocal();
    const id = await h.submit({
      steps: {
        a: reporting({ model: "b.pt" }),
        b: { after: ["a"], ...printing("{{steps.a.results.modle}}") },
        c: { after: ["b"], ...ok },
      },
    });
    expect((await h.ended(id)).status).toBe("failed");
    const reason = `steps.a.results.modle has no value: ${id}.a reported only "model" (did you mean "model"?)`;
    expect(await h.run(`${id}.b`)).toMatchObject({ status: "failed", reason, attempts: [] });
    expect((await h.call("explainRun", { params: { id } })).why).toContain(`failed without a job: ${reason}`);
  });
});

describe("when", () => {
  it("skips a step and what follows it with no job, up to a step with always", async () => {
    const h = await useLocal();
    const id = await h.submit({
      steps: {
        test: { shell: `${report({ acc: 0.85 })}; exit 3`, skipExitCode: 3 },
        keep: { after: ["test"], when: "steps.test.results.acc * 100 > 80", ...ok },
        publish: { after: ["test"], when: "steps.test.results.acc > 0.9", ...printing("{{steps.test.results.none}}") },
        copy: { after: ["publish", "keep"], count: 2, seed: true, ...ok },
        tell: { after: ["copy"], ...ok },
        tidy: { after: ["tell"], always: true, ...printing("{{steps.publish.status}}") },
        last: { after: ["tidy"], ...ok },
      },
    });
    expect((await h.ended(id)).status).toBe("succeeded");
    expect(await statusesOf(h, id)).toMatchObject({ keep: "succeeded", tidy: "succeeded", last: "succeeded" });
    expect(await h.run(`${id}.publish`)).toMatchObject({
      status: "skipped",
      bypassed: true,
      attempts: [],
      reason: "its condition `steps.test.results.acc > 0.9` is false, as steps.test.results.acc is 0.85",
    });
    expect(await h.run(`${id}.tell`)).toMatchObject({ status: "skipped", bypassed: true, attempts: [] });
    expect((await h.run(`${id}.test`)).bypassed).toBe(false);
    expect(await logsOf(h, `${id}.tidy`)).toContain("skipped|");
  });
});
