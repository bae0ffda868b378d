import { describe, expect, it, onTestFinished, vi } from "vitest";
import { recordReports } from "../../../../shared/engine/results/record.ts";
import { reportsIn } from "../../../../shared/rules/results/report-line.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { useLocal } from "../../../support/local.ts";
import { report } from "../../../support/reports.ts";
import { setGroup } from "../../../support/runs.ts";

const scored = 'echo "@slotwise {\\"step\\": 1, \\"acc\\": $SLOTWISE_PARAM_ACC}"';

describe("a run's reports", () => {
  it("are in when it is seen to have ended, from either stream and after a progress bar", async () => {
    const h = await useLocal();
    const shell = [
      report({ step: 1, acc: 0.5, model: "a.pt" }),
      `${report({ step: 2, acc: 0.7 })} >&2`,
      "printf '\\r 50%%|##  |'",
      report({ step: 3, acc: 0.6, done: true }),
      "echo '@slotwise {acc: 1}'",
      `printf '@slotwise {"model": "b.pt"}'`,
    ].join("\n");
    const id = await h.submit({ shell });
    expect(await h.ended(id)).toMatchObject({
      status: "succeeded",
      results: { acc: 0.6, model: "b.pt", done: true },
      step: 3,
      malformedReports: 1,
      reportNotices: ['the first malformed report: "{acc: 1}" is not a JSON object'],
    });
    expect(await h.client.runs.series(id)).toEqual([
      {
        id,
        name: "acc",
        thinned: false,
        points: [
          [1, 0.5],
          [2, 0.7],
          [3, 0.6],
        ],
      },
    ]);
  });

  it("come while it runs, and count once although a restart delivers them again", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const lines = `echo '@slotwise oops'; ${report({ step: 1, loss: 2 })}; "$@"; ${report({ step: 2, loss: 1 })}`;
    const id = await h.submit({ command: ["sh", "-c", lines, "sh", ...gate.command] });
    await h.until(async () => (await h.run(id)).results.loss === 2);
    await h.restart({}, () => gate.open(0));
    expect(await h.ended(id)).toMatchObject({ results: { loss: 1 }, malformedReports: 1 });
    expect((await h.client.runs.series(id))[0]?.points).toEqual([
      [1, 2],
      [2, 1],
    ]);
  });

  it("go on in a retry, and begin anew in a forced rerun", async () => {
    const h = await useLocal();
    const shell = `case $SLOTWISE_ATTEMPT in
      1) ${report({ step: 1, x: 1, first: true })}; ${report({ step: 2, x: 2 })}; exit 1;;
      2) ${report({ step: 2, x: 20 })}; ${report({ step: 3, x: 30 })};;
      3) ${report({ step: 1, x: 100 })};;
    esac`;
    const id = await h.submit({ shell, retries: 1, retryDelay: 0 });
    expect((await h.ended(id)).results).toEqual({ x: 30, first: true });
    expect((await h.client.runs.series(id))[0]?.points).toEqual([
      [1, 1],
      [2, 20],
      [3, 30],
    ]);
    await h.client.runs.rerun(id, { force: true });
    expect((await h.ended(id)).results).toEqual({ x: 100 });
    expect((await h.client.runs.series(id))[0]?.points).toEqual([[1, 100]]);
  });

  it("are taken from rank 0 alone", async () => {
    const h = await useLocal();
    await setGroup(h, "default", { parallel: 4 });
    const shell = 'echo "@slotwise {\\"rank$RANK\\": 1}"';
    const ids = [await h.submit({ shell, nodes: 2 }), await h.submit({ parties: { a: { shell, replicas: 2 } } })];
    for (const id of ids) expect((await h.ended(id)).results).toEqual({ rank0: 1 });
  });

  it("are thinned when there are many, and keep the last", async () => {
    const h = await useLocal();
    const id = await h.submit({ shell: `seq 5000 | sed 's/.*/@slotwise {"step": &, "x": &}/'` });
    expect((await h.ended(id)).results).toEqual({ x: 5000 });
    const [series] = await h.client.runs.series(id);
    expect(series?.thinned).toBe(true);
    expect(series?.points).toHaveLength(313);
    expect(series?.points.at(-1)).toEqual([5000, 5000]);
  });

  it("are left out of a pipeline's steps before they outgrow a Lambda's reply", async () => {
    const h = await useLocal();
    const names = Array.from({ length: 200 }, (_, at) => `s${at}`);
    const id = await h.submit({
      hold: true,
      steps: Object.fromEntries(names.map((name) => [name, { shell: "true" }])),
    });
    const fields = Array.from({ length: 64 }, (_, at) => [String(at).padEnd(128, "n"), "x".repeat(120)]);
    const lines = fields.map((field, at) => ({
      id: String(at),
      text: `@slotwise ${JSON.stringify(Object.fromEntries([field]))}`,
    }));
    await h.local.idle();
    const reports = reportsIn(lines, 1, 0);
    for (const name of names) await recordReports(foreground(h.services), `${id}.${name}`, reports);
    const { steps } = await h.call("getRun", { params: { id } });
    expect(steps.map(({ results }) => results)).toEqual(names.map(() => ({})));
    expect(Object.keys((await h.run(`${id}.s199`)).results)).toHaveLength(64);
  });

  it("go when it is cleaned", async () => {
    const h = await useLocal({ store: "sqlite" });
    const id = await h.submit({ shell: report({ step: 1, x: 1 }) });
    await h.ended(id);
    await h.local.idle();
    const stored = async () => (await h.services.store?.range("stateTable", `results#${id}`, {}))?.items.length;
    expect(await stored()).toBe(1);
    await h.client.runs.clean();
    expect(await stored()).toBe(0);
  });
});

describe("a sweep with a goal", () => {
  it("is ranked with what is not finite last, and a failed run is never its best", async () => {
    const h = await useLocal();
    await setGroup(h, "default", { parallel: 4 });
    const shell = `${scored}; [ "$SLOTWISE_PARAM_ACC" != 0.99 ]`;
    const id = await h.submit({
      shell,
      sweep: { acc: ["0.2", "Infinity", "0.99", "0.8", "nan", "x"] },
      goal: "max:acc",
    });
    expect(await h.ended(id)).toMatchObject({ goal: "max:acc", best: { id: `${id}.3`, value: 0.8 } });
    const order = async (query = {}) => (await h.client.runs.results(id, query)).runs.map(({ params }) => params.acc);
    expect(await order()).toEqual(["0.8", "0.2", "0.99", "Infinity", "nan", "x"]);
    expect(await order({ sort: "min:acc", limit: 3 })).toEqual(["0.2", "0.8", "0.99"]);
    expect(
      await h.call("getResults", { params: { id }, query: { sort: "min:acc", limit: 4, cursor: "4" } }),
    ).toMatchObject({
      best: `${id}.3`,
      total: 6,
      runs: [{ results: { acc: "NaN" } }, { results: {} }],
      cursor: null,
    });
    await expect(order({ sort: "ac" })).rejects.toThrow(/sort: .*"ac".*acc/);
    const chosen = await h.client.runs.series(id, { name: "acc", runs: [`${id}.4`, `${id}.0`] });
    expect(chosen.map(({ points }) => points)).toEqual([[[1, null]], [[1, 0.2]]]);
  });

  it("stops the runs that fall behind and still succeeds, and a forced rerun lets one finish", async () => {
    const h = await useLocal();
    const shell = `${scored}; case $SLOTWISE_PARAM_ACC/$SLOTWISE_ATTEMPT in 0.1/1|nan/1) sleep 600;; esac`;
    const id = await h.submit({ shell, sweep: { acc: ["0.5", "0.1", "nan", "0.7"] }, goal: "max:acc", prune: true });
    expect(await h.ended(id)).toMatchObject({ status: "succeeded", pruned: 2, counts: { succeeded: 2, skipped: 2 } });
    expect(await h.run(`${id}.1`)).toMatchObject({
      status: "skipped",
      pruned: true,
      reason: "it was pruned at step 1: its acc of 0.1 was not the best of the 2 so far",
    });
    await h.client.runs.rerun(`${id}.1`, { force: true });
    expect(await h.ended(id)).toMatchObject({ pruned: 1, best: { id: `${id}.3` } });
    expect(await h.run(`${id}.1`)).toMatchObject({ status: "succeeded", pruned: false });
  });

  it("names its best run in its notification", async () => {
    const sent: any[] = [];
    const publish = async ({ Message }) => ({ sent: sent.push(JSON.parse(JSON.parse(Message).default)) });
    const h = await useLocal({ wrap: (services) => ({ ...services, sns: { publish } }) });
    await h.ended(await h.submit({ shell: scored, sweep: { acc: ["0.1", "0.5"] }, goal: "max:acc", notify: "end" }));
    await h.local.idle();
    const text = expect.stringContaining("The best at max:acc is 1.1, with 0.5.");
    expect(sent).toMatchObject([{ best: { id: "1.1", value: 0.5 }, text }]);
  });

  it("does not call a run pruned that had finished by itself", async () => {
    // No log is looked at while its job runs, so a report comes with the job's end.
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    const h = await useLocal();
    const id = await h.submit({ shell: scored, sweep: { acc: ["0.5", "0.1"] }, goal: "max:acc", prune: true });
    expect(await h.ended(id)).toMatchObject({ pruned: 0, counts: { succeeded: 2 } });
  });

  it("refuses pruning with nothing to judge by or to compare with", async () => {
    const h = await useLocal();
    await expect(h.submit({ shell: "true", count: 2, pruneAfter: 5 })).rejects.toThrow(/needs a `goal`/);
    await expect(h.submit({ shell: "true", goal: "max:a", prune: true })).rejects.toThrow(/this is one run/);
    await expect(h.submit({ shell: "true", goal: "acc" })).rejects.toThrow(/max:NAME or min:NAME/);
  });
});
