import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { systemClock } from "../../../../local/clock.ts";
import { nextSpec } from "../../../../shared/rules/runs/shown.ts";
import { useLocal } from "../../../support/local.ts";
import { delivery, logEvent, report } from "../../../support/reports.ts";
import { logsOf, setGroup, statusesOf } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };
const reporting = (fields: object) => ({ shell: report(fields) });
const printing = (...words: string[]) => ({ command: ["echo", ...words] });
const whyOf = async (h, id) => (await h.client.runs.why(id)).why;

describe("values of earlier steps", () => {
  it("fill arguments and variables once, from a sweep's best run and from any step upstream", async () => {
    const h = await useLocal();
    const model = `$(exit 1); '{{index}}' {{steps.train.id}}`;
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
          hold: true,
          env: { MODEL: "{{steps.my-test.results.model}}" },
          command: [
            ...["sh", "-c", 'echo "$MODEL" "$@"', "sh"],
            ...["id", "params.lr", "results.acc", "outputDir"].map((name) => `{{steps.train.best.${name}}}`),
            "{{steps.train.status}}/{{steps.my-test.results.val/acc.top-1@5}}/{{steps.my-test.results.done}}",
          ],
        },
      },
    });
    const use = `${id}.use`;
    await h.until(async () => (await h.run(use)).inputs["steps.train.best.id"] === `${id}.train.1`);
    expect(nextSpec(await h.run(use)).env).toEqual({ MODEL: model });
    await h.client.runs.release(use);
    expect((await h.ended(id)).status).toBe("succeeded");
    const { outputDir } = await h.run(`${id}.train.1`);
    expect(await logsOf(h, use)).toBe(`${model} ${id}.train.1 0.30 0.3 ${outputDir} succeeded/0.5/true\n`);
  });

  it("fail a step by name when missing, and an edit can give the value itself but no other step's", async () => {
    const h = await useLocal();
    const id = await h.submit({
      steps: {
        a: reporting({ model: "b.pt" }),
        b: { after: ["a"], ...printing("{{steps.a.results.modle}}") },
        c: { after: ["b"], ...TRUE },
      },
    });
    expect((await h.ended(id)).status).toBe("failed");
    const reason = `steps.a.results.modle has no value: ${id}.a reported only "model" (did you mean "model"?)`;
    expect(await h.run(`${id}.b`)).toMatchObject({ status: "failed", reason, attempts: [] });
    expect(await whyOf(h, id)).toContain(`failed without a job: ${reason}`);
    expect(await h.client.runs.rerun(`${id}.b`)).toMatchObject({ changed: 0, notes: [{ reason }] });

    const edit = (set: object) => h.client.runs.edit(`${id}.b`, { set });
    await expect(edit(printing("{{steps.c.id}}"))).rejects.toThrow("{{steps.c.id}}: what a step takes");
    await expect(edit({ when: "true" })).rejects.toThrow("when: this is fixed at submit");
    await edit(printing("b.pt"));
    await h.client.runs.rerun(id);
    expect((await h.ended(id)).status).toBe("succeeded");
  });

  it("are only text outside a pipeline", async () => {
    const h = await useLocal();
    const { id } = await h.ended(await h.submit(printing("{{steps.a.id}}")));
    expect(await logsOf(h, id)).toBe("{{steps.a.id}}\n");
  });

  it("are awaited on AWS for a bounded time", async () => {
    const time = { skew: 0 };
    const h = await useLocal({
      clock: { ...systemClock, now: () => Date.now() + time.skew },
      wrap: (services) => ({
        ...services,
        settings: { ...services.settings, hostProcesses: false },
        logs: { ...services.logs, filterLogEvents: async () => ({}) },
      }),
    });
    const id = await h.submit({
      failFast: false,
      steps: {
        a: TRUE,
        off: { when: false, ...TRUE },
        late: { after: ["a"], when: "steps.a.results.acc > 0.9", ...TRUE },
        later: { after: ["a"], ...printing("{{steps.a.results.model}}") },
        never: { after: ["a"], ...printing("{{steps.a.results.loss}}") },
        unrun: { after: ["off"], always: true, ...printing("{{steps.off.results.loss}}") },
      },
    });
    const stream = `${(await h.ended(`${id}.a`)).attempts[0].jobs[0].jobId}/0`;
    const arrive = (at: number, fields: object) =>
      h.handlers.reports(delivery(stream, [logEvent(Date.now(), at, `@slotwise ${JSON.stringify(fields)}`)]));
    const pass = (seconds: number) => {
      time.skew += seconds * 1000;
      return h.local.reconcile();
    };
    expect((await h.ended(`${id}.unrun`)).reason).toContain(`${id}.off ended as skipped without running`);
    await arrive(0, { acc: 0.95 });
    await h.until(async () => (await whyOf(h, `${id}.late`)).includes(`waits for the last reports of ${id}.a`));
    await arrive(1, { acc: 0.5 });
    await pass(11);
    expect((await h.ended(`${id}.late`)).reason).toContain("steps.a.results.acc is 0.5");
    await arrive(2, { model: "b.pt" });
    await pass(11);
    expect((await h.ended(`${id}.later`)).status).toBe("succeeded");
    expect((await h.run(`${id}.never`)).reason).toBe("it waits for steps.a.results.loss, which may be reported late");
    await pass(40);
    expect((await h.ended(`${id}.never`)).reason).toContain(`loss has no value: ${id}.a reported only "acc", "model"`);
  });
});

describe("when", () => {
  it("skips a step and what follows it with no job, up to a step with always", async () => {
    const h = await useLocal();
    const id = await h.submit({
      steps: {
        test: { shell: `${report({ acc: 0.85 })}; exit 3`, skipExitCode: 3 },
        some: { after: ["test"], sweep: { least: [80, 90] }, when: "double(params.least) < 85", ...TRUE },
        keep: { after: ["some"], ...TRUE },
        publish: { after: ["test"], when: "steps.test.results.acc > 0.9", ...printing("{{steps.test.results.none}}") },
        copy: { after: ["publish", "keep"], count: 2, seed: true, ...TRUE },
        tell: { after: ["copy"], ...TRUE },
        tidy: { after: ["tell"], always: true, ...printing("{{steps.publish.status}}") },
        last: { after: ["tidy"], ...TRUE },
      },
    });
    expect((await h.ended(id)).status).toBe("succeeded");
    const ran = Object.entries(await statusesOf(h, id)).filter(([, status]) => status === "succeeded");
    expect(ran.map(([step]) => step).sort()).toEqual(["keep", "last", "some.0", "tidy"]);
    const bypassed = { status: "skipped", bypassed: true, attempts: [] };
    const reason = "its condition `steps.test.results.acc > 0.9` is false, as steps.test.results.acc is 0.85";
    expect(await h.run(`${id}.publish`)).toMatchObject({ ...bypassed, reason });
    expect(await h.run(`${id}.tell`)).toMatchObject(bypassed);
    expect(await h.ended(await h.submit({ after: [`${id}.publish`], ...TRUE }))).toMatchObject(bypassed);
    expect((await h.run(`${id}.test`)).bypassed).toBe(false);
    expect(await logsOf(h, `${id}.tidy`)).toBe("skipped\n");
  });

  it("is decided again by a forced rerun upstream, and each attempt keeps the values that it had", async () => {
    const h = await useLocal();
    const id = await h.submit({
      steps: {
        test: { shell: 'echo "@slotwise {\\"n\\": $SLOTWISE_ATTEMPT}"' },
        publish: { after: ["test"], when: "steps.test.results.n != 2", ...printing("{{steps.test.results.n}}") },
        tell: { after: ["publish"], ...TRUE },
      },
    });
    const seen = [];
    for (const round of [1, 2, 3]) {
      if (round > 1) await h.client.runs.rerun(`${id}.test`, { force: true });
      await h.ended(id);
      const { publish, tell } = await statusesOf(h, id);
      seen.push([publish, tell].join());
    }
    expect(seen).toEqual(["succeeded,succeeded", "skipped,skipped", "succeeded,succeeded"]);
    expect((await h.run(`${id}.publish`)).attempts.map(({ spec }) => spec?.command?.at(-1))).toEqual(["1", "3"]);
  });

  it("skips a cancelled step whose rerun finds the condition false", async () => {
    const h = await useLocal();
    const id = await h.submit({ steps: { a: { hold: true, ...TRUE }, b: { after: ["a"], when: false, ...TRUE } } });
    await h.client.runs.cancel(`${id}.b`);
    await h.ended(id);
    await h.client.runs.rerun(`${id}.a`);
    await h.ended(id);
    await h.client.runs.rerun(id);
    expect((await h.ended(id)).status).toBe("succeeded");
    expect(await statusesOf(h, id)).toEqual({ a: "succeeded", b: "skipped" });
  });
});

describe("always", () => {
  it("is decided again by a rerun of a step that it reads, although the step between stays failed", async () => {
    const h = await useLocal();
    const id = await h.submit({
      failFast: false,
      steps: {
        broken: { command: ["false"] },
        train: { shell: 'echo "@slotwise {\\"round\\": $SLOTWISE_ATTEMPT}"' },
        test: { after: ["broken", "train"], ...TRUE },
        tell: { after: ["test"], always: true, ...printing("{{steps.train.results.round}}") },
      },
    });
    await h.ended(id);
    await h.client.runs.rerun(`${id}.train`, { force: true });
    await h.ended(id);
    expect((await h.run(`${id}.tell`)).attempts.map(({ spec }) => spec?.command?.at(-1))).toEqual(["1", "2"]);
  });

  it("runs past a failure and failFast, leaves the pipeline failed, and runs again with its parents", async () => {
    const h = await useLocal();
    const mended = join(h.scratch, "mended");
    const id = await h.submit({
      steps: {
        train: { command: ["test", "-e", mended] },
        other: TRUE,
        publish: { after: ["train"], ...TRUE },
        queued: { always: true, count: 2, seed: true, ...TRUE },
        alert: { after: ["train"], always: true, when: 'steps.train.status == "failed"', ...TRUE },
        tidy: { after: ["publish", "other"], always: true, ...printing("{{steps.train.status}}") },
      },
    });
    expect((await h.ended(id)).status).toBe("failed");
    const always = { "queued.0": "succeeded", "queued.1": "succeeded", alert: "succeeded", tidy: "succeeded" };
    expect(await statusesOf(h, id)).toMatchObject({ train: "failed", other: "cancelled", ...always });

    writeFileSync(mended, "");
    await h.client.runs.rerun(id);
    expect((await h.ended(id)).status).toBe("succeeded");
    expect((await h.run(`${id}.alert`)).status).toBe("skipped");
    expect(await logsOf(h, `${id}.tidy`, { attempt: 1 })).toBe("failed\n");
    expect(await logsOf(h, `${id}.tidy`)).toBe("succeeded\n");
  });

  it("follows a cancelled parent, in a pipeline or not, but is cancelled with its whole pipeline", async () => {
    const h = await useLocal();
    const id = await h.submit({ steps: { a: { hold: true, ...TRUE }, b: { after: ["a"], always: true, ...TRUE } } });
    const outside = await h.submit({ after: [id], always: true, ...TRUE });
    await h.client.runs.cancel(id);
    expect((await h.ended(outside)).status).toBe("succeeded");
    expect(await h.run(`${id}.b`)).toMatchObject({ status: "cancelled", attempts: [] });
  });

  it("waits for a step further up whose values it takes", async () => {
    const time = { skew: 0 };
    const h = await useLocal({ clock: { ...systemClock, now: () => Date.now() + time.skew } });
    await setGroup(h, "default", { parallel: 2 });
    const gate = h.gate();
    const id = await h.submit({
      failFast: false,
      steps: {
        a: { command: gate.command },
        b: { after: ["a"], ...TRUE },
        c: { after: ["b"], always: true, ...printing("{{steps.a.status}}") },
      },
    });
    await h.client.runs.cancel(`${id}.b`);
    expect(await whyOf(h, `${id}.c`)).toContain(`waits for the end of ${id}.a`);
    gate.open(1);
    await h.ended(`${id}.a`);
    time.skew = 60_000;
    await h.local.reconcile();
    await h.ended(id);
    expect(await logsOf(h, `${id}.c`)).toBe("failed\n");
  });
});

it("saves a task whose condition names a parameter that is given later", async () => {
  const h = await useLocal();
  const steps = { a: TRUE, b: { after: ["a"], when: 'params.go == "yes"', ...printing("{{steps.a.params.data}}") } };
  await h.call("addTask", { body: { name: "gated", steps } });
  await expect(h.submit({ task: "gated" })).rejects.toThrow('steps.b.when: unknown parameter "go"');
  const id = await h.submit({ task: "gated", params: { go: "no", data: "d" } });
  expect((await h.ended(`${id}.b`)).bypassed).toBe(true);
});
