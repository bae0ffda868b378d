import { expect, it, onTestFinished, vi } from "vitest";
import { bill } from "../../../../shared/engine/money/bill.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { awsError, intercepting } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { holding, setGroup } from "../../../support/runs.ts";

const CARDS = "0:24GB:l4,1:80GB:a100";
const EVER = { since: "2020-01-01" };

const rowsOf = async (h, by?) => (await h.call("getUsageReport", { query: { ...EVER, by } })).rows;

/** What a run's jobs took by their own times. */
async function hoursOf(h, id) {
  const jobs = (await h.run(id)).attempts.flatMap(({ jobs }) => jobs);
  return jobs.reduce((sum, { startedAt, endedAt }) => sum + Date.parse(endedAt) - Date.parse(startedAt), 0) / 3_600_000;
}

const near = (value) => expect.closeTo(value, 12);

it("charges each card at the price that it started with, failed attempts too, and outlives clean", async () => {
  const h = await useLocal({ gpus: CARDS });
  await h.call("setPolicy", { body: { gpuPrices: { A100: 4, default: 1 } } });
  const wide = await holding(h, { gpus: 2, project: "=wide" });
  await h.call("setPolicy", { body: { gpuPrices: { a100: 40 } } });
  expect((await rowsOf(h))[0].gpuHours).toBeGreaterThan(0);
  wide.open();
  const flaky = await h.submit({ shell: "sleep 0.02; exit 1", gpuType: "a100", retries: 1, retryDelay: 0 });
  await Promise.all([h.ended(wide.id), h.ended(flaky)]);
  await h.local.idle();
  const [both, retried] = [await hoursOf(h, wide.id), await hoursOf(h, flaky)];
  await h.client.runs.edit(wide.id, { set: { project: "moved" } });

  const expected = expect.arrayContaining([
    { project: "=wide", gpuType: "l4", gpuHours: near(both), usd: near(both) },
    { project: "=wide", gpuType: "a100", gpuHours: near(both), usd: near(4 * both) },
    { project: null, gpuType: "a100", gpuHours: near(retried), usd: near(40 * retried) },
  ]);
  for (const step of [() => {}, h.local.reconcile, () => h.client.runs.clean(), h.local.reconcile]) {
    await step();
    const rows = await rowsOf(h, ["project", "gpu-type"]);
    expect([rows.length, rows]).toEqual([3, expected]);
  }
  expect(await h.client.runs.list({})).toEqual([]);
});

it("counts each charge once, wherever billing breaks off", async () => {
  const h = await useLocal({ gpus: CARDS });
  let total = 0;
  for (let writes = 0, isWhole = false; !isWhole; writes++) {
    const ids = await Promise.all(["a", "b"].map((project) => h.submit({ shell: "sleep 0.01", gpus: 1, project })));
    await Promise.all(ids.map(h.ended));
    await h.local.idle();
    for (const id of ids) total += await hoursOf(h, id);

    const context = foreground(h.services);
    let left = writes;
    const store = new Proxy(context.store, {
      get:
        (real, method: string) =>
        (...args) =>
          /^(put|delete)/.test(method) && left-- <= 0 ? Promise.reject(new Error("crash")) : real[method](...args),
    });
    isWhole = await bill({ ...context, store }).then(
      () => true,
      () => false,
    );
    expect(await rowsOf(h)).toMatchObject([{ gpuHours: near(total) }]);
    await Promise.all([bill(foreground(h.services)), bill(foreground(h.services))]);
    expect(await rowsOf(h)).toMatchObject([{ gpuHours: near(total) }]);
  }
});

it("keeps an attempt in the report for as long as its charge cannot be stored", async () => {
  let isBroken = true;
  const write = (input, call) =>
    isBroken && JSON.stringify(input).includes('"unbilled"')
      ? Promise.reject(awsError("InternalServerError"))
      : call(input);
  const h = await useLocal({
    gpus: CARDS,
    wrap: intercepting({ "dynamo.putItem": write, "dynamo.batchWriteItem": write }),
  });
  const id = await h.submit({ shell: "sleep 0.01", gpus: 1 });
  await h.ended(id);
  const expected = [{ gpuHours: near(await hoursOf(h, id)) }];
  await h.local.reconcile().catch(() => {});
  expect(await rowsOf(h)).toMatchObject(expected);

  isBroken = false;
  await h.local.reconcile();
  expect(await rowsOf(h)).toMatchObject(expected);
  expect((await h.ended(await h.submit({ command: ["true"], gpus: 2 }))).status).toBe("succeeded");
});

it("reports the days that were asked for", async () => {
  const h = await useLocal({ gpus: CARDS });
  await setGroup(h, "lab", { parallel: 1 });
  const { endedAt } = await h.ended(await h.submit({ shell: "sleep 0.01", gpus: 1, group: "lab" }));
  await h.local.reconcile();
  const report = (query) => h.call("getUsageReport", { query });
  expect((await report({ ...EVER, by: ["day", "group"] })).rows.at(-1)).toMatchObject({
    day: endedAt.slice(0, 10),
    group: "lab",
  });
  expect(await report({ month: "2024-02" })).toEqual({ since: "2024-02-01", until: "2024-02-29", rows: [] });
  await expect(report({ month: "2024-02", since: "2024-02-03" })).rejects.toThrow("either month");
  await expect(report({ since: "2024-02-03", until: "2024-02-01" })).rejects.toThrow("2024-02-03 is after 2024-02-01");
  await expect(report({ since: "2024-02-30" })).rejects.toThrow("a date such as");
});

it("refuses a price for a type that no job can get, and changes nothing", async () => {
  const h = await useLocal({ gpus: CARDS });
  const body = { fairShare: false, gpuPrices: { l4: 1, a10: 2 } };
  await expect(h.call("setPolicy", { body })).rejects.toThrow('unknown GPU type "a10". Did you mean "a100"?');
  expect(await h.call("getPolicy")).toEqual({ fairShare: true, halfLife: 86_400, gpuPrices: {} });
});

it("charges a job that went down with the machine only until its last sign of life", async () => {
  const h = await useLocal({ gpus: CARDS });
  const { id } = await holding(h, { gpus: 1, lostHostRetries: 0 });
  const [{ leader }] = h.local.runner.hosts();
  await h.restart({}, () => {
    process.kill(-leader.pid, "SIGKILL");
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
  });
  expect((await h.ended(id)).status).toBe("failed");
  await h.local.idle();
  expect((await rowsOf(h))[0]?.gpuHours ?? 0).toBeLessThan(0.1);
});
