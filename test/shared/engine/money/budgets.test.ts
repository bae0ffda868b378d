import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { awsError, intercepting } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { FOUR_CARDS, holding } from "../../../support/runs.ts";

const BRIEF = { shell: "sleep 0.01", gpus: 1 };
const TINY = 1e-9;

const setBudget = (h, name, body) => h.call("setBudget", { params: { name }, body: { per: "day", ...body } });
const statusOf = async (h, id) => (await h.run(id)).status;

async function finish(h, spec) {
  const { status } = await h.ended(await h.submit(spec));
  await h.local.idle();
  return status;
}

it("holds the runs of a spent budget, lets others go past any number of them, and resumes when it is raised", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await setBudget(h, "vision", { gpuHours: TINY, project: "vision" });
  await finish(h, { ...BRIEF, project: "vision" });
  const wide = await h.submit({ ...BRIEF, gpus: 4, project: "vision" });
  const sweep = await h.submit({ ...BRIEF, count: 20, project: "vision" });
  const singles = await Promise.all(Array.from({ length: 20 }, () => h.submit({ ...BRIEF, project: "vision" })));

  expect(await finish(h, { ...BRIEF, project: "speech" })).toBe("succeeded");
  expect(await finish(h, { command: ["true"], project: "vision" })).toBe("succeeded");
  expect(await h.client.runs.list({ status: ["queued"] })).toHaveLength(41);
  expect(await h.client.runs.why(wide)).toMatchObject({
    why: expect.stringMatching(/waits because the budget vision is spent, with [\d.]+ of 0.000000001 GPU hours today/),
    startsBy: null,
  });

  await h.client.runs.cancel({ ids: [sweep, ...singles] });
  expect(await setBudget(h, "vision", { gpuHours: 1, project: "vision" })).toMatchObject({ spent: false });
  expect((await h.ended(wide)).status).toBe("succeeded");
  const { warnings } = await setBudget(h, "vision", { gpuHours: 2 });
  expect(warnings).toEqual([expect.stringContaining('no longer has --project "vision"')]);
});

it("counts the period so far, announces 80% and 100% once each, and begins again in the next", async () => {
  let skew = 0;
  const told: string[] = [];
  const h = await useLocal({
    gpus: FOUR_CARDS,
    clock: { now: () => Date.now() + skew, sleep },
    wrap: intercepting({ "sns.publish": async ({ Subject }) => told.push(Subject) }),
  });
  const { warnings } = await setBudget(h, "lab", { usd: 1 });
  expect(warnings).toEqual([expect.stringContaining("GPUs 0, 1, 2, 3 have no price")]);
  await h.call("removeBudget", { params: { name: "lab" } });
  await h.call("setPolicy", { body: { gpuPrices: { default: 3_600 } } });
  await finish(h, BRIEF);
  await h.local.reconcile();
  const [{ usd }] = (await h.call("getUsageReport")).rows;
  const budget = await setBudget(h, "lab", { usd: usd * 1.01 });
  expect(budget).toMatchObject({ used: expect.closeTo(usd, 9), spent: false, warnings: [] });
  await h.local.reconcile();
  expect(told).toEqual(["Slotwise budget lab has passed 80%"]);

  await finish(h, BRIEF);
  expect(told).toHaveLength(2);
  const held = await h.submit({ command: ["true"] });
  await h.local.reconcile();
  expect(told).toEqual(["Slotwise budget lab has passed 80%", "Slotwise budget lab is spent"]);
  expect(await statusOf(h, held)).toBe("queued");

  skew = Date.parse(budget.resetsAt) - Date.now();
  await h.local.reconcile();
  expect((await h.ended(held)).status).toBe("succeeded");
  expect((await h.call("listBudgets")).budgets).toMatchObject([{ used: 0, spent: false }]);
});

it("stops the jobs of a budget that says so, as a preemption does, and only those", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  // biome-ignore lint/suspicious/noThenProperty: it is text
  await setBudget(h, "hard", { gpuHours: TINY, project: "a", then: "stop" });
  await setBudget(h, "soft", { gpuHours: TINY, project: "b" });
  const stopped = await holding(h, { gpus: 1, project: "a" });
  const others = [await holding(h, { gpus: 1, project: "b" }), await holding(h, { project: "a" })];
  await h.local.reconcile();
  expect((await h.untilStatus(stopped.id, "queued")).attempts).toMatchObject([
    { requeued: true, reason: "it was stopped because the budget hard was spent" },
  ]);
  for (const { id } of others) expect(await statusOf(h, id)).toBe("running");

  await h.call("removeBudget", { params: { name: "hard" } });
  stopped.open();
  expect((await h.ended(stopped.id)).status).toBe("succeeded");
});

it("says why a job could not be stopped", async () => {
  let isBroken = false;
  const putItem = (input, call) =>
    isBroken && input.Item.pk.S.startsWith("runs")
      ? Promise.reject(awsError("ValidationException", "no room"))
      : call(input);
  const h = await useLocal({ gpus: FOUR_CARDS, wrap: intercepting({ "dynamo.putItem": putItem }) });
  await holding(h, { gpus: 1 });
  isBroken = true;
  // biome-ignore lint/suspicious/noThenProperty: it is text
  await expect(setBudget(h, "hard", { gpuHours: 0, then: "stop" })).rejects.toThrow("no room");
  isBroken = false;
});

it("refuses a budget that makes no sense", async () => {
  const h = await useLocal();
  await expect(setBudget(h, "b", { usd: 1, gpuHours: 1 })).rejects.toThrow("either usd or gpuHours");
  await expect(setBudget(h, "b", { usd: "1,000" })).rejects.toThrow("no separator");
  await expect(setBudget(h, "b", { usd: 1, group: "defualt" })).rejects.toThrow('Did you mean "default"?');
  await expect(h.call("removeBudget", { params: { name: "constructor" } })).rejects.toThrow("unknown budget");
  expect(await h.call("listBudgets")).toEqual({ budgets: [] });
});
