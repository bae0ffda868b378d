import { expect, it } from "vitest";
import { intercepting, stalling } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { FOUR_CARDS, holding, logsOf, setGroup, startOrder } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };
const statusOf = async (h, id) => (await h.run(id)).status;

it("gives idle small cards to a small run, past runs that wait for large ones", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  const sweep = await h.submit({ command: h.gate().command, gpuMemory: "80GB", count: 4 });
  const small = await h.submit({ shell: "echo $CUDA_VISIBLE_DEVICES", gpus: 1 });
  expect((await h.ended(small)).attempts).toMatchObject([{ gpus: 1, cards: [0], jobs: [{ gpus: [0] }] }]);
  expect(await logsOf(h, small)).toBe("0\n");
  expect(await h.run(sweep)).toMatchObject({ counts: { running: 2, queued: 2 } });
  const { gpus } = await h.call("listGpus");
  expect(gpus.map(({ run }) => run)).toEqual([null, null, "1.0", "1.1"]);
});

it("lets an urgent run pass a wide one, which stays queued and can be held and edited", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  const first = await holding(h, { gpus: 1 });
  const wide = await h.submit({ ...TRUE, gpus: 4 });
  expect((await h.ended(await h.submit({ ...TRUE, gpus: 1, priority: 1_000 }))).status).toBe("succeeded");
  const later = await h.submit({ ...TRUE, gpus: 1, timeout: "30d" });
  expect([await statusOf(h, wide), await statusOf(h, later)]).toEqual(["queued", "queued"]);
  await h.client.runs.hold(wide);
  expect((await h.ended(later)).status).toBe("succeeded");
  await h.client.runs.edit(wide, { set: { gpus: 3, hold: false } });
  expect((await h.ended(wide)).attempts).toMatchObject([{ cards: [1, 2, 3] }]);
  first.open();
});

it("gives a freed card to the highest priority of any group", async () => {
  const h = await useLocal({ gpus: "0:24GB" });
  await Promise.all(["a", "b"].map((name) => setGroup(h, name, { parallel: 1 })));
  const first = await holding(h, { group: "b", gpus: 1 });
  const low = await h.submit({ ...TRUE, group: "a", gpus: 1, priority: -10 });
  const high = await h.submit({ ...TRUE, group: "b", gpus: 1, priority: 1_000 });
  first.open();
  expect(await startOrder(h, [low, high])).toEqual([high, low]);
});

it("keeps a reservation although the run in its way ends between a dispatcher's reads", async () => {
  let isArmed = false;
  const readsCards = (input) => isArmed && JSON.stringify(input).includes('"cards"');
  const [reader, releaser] = [stalling(readsCards), stalling(readsCards)];
  // The limit's dispatcher reads the cards last and alone. The one after the release reads them with its other pools.
  const wrap = intercepting({ "dynamo.getItem": reader.intercept, "dynamo.batchGetItem": releaser.intercept });
  const h = await useLocal({ gpus: FOUR_CARDS, wrap });
  await setGroup(h, "default", { parallel: 4 });
  await h.client.limits.set("disk", 1);
  const first = await holding(h, { gpus: 1, limits: { disk: 1 } });
  const wide = await h.submit({ ...TRUE, gpus: 4, limits: { disk: 1 } });
  const later = await h.submit({ ...TRUE, gpus: 1, timeout: "30d" });
  await h.local.idle();
  isArmed = true;
  const dispatched = h.client.limits.set("disk", 1);
  await reader.reached;
  first.open();
  await releaser.reached;
  reader.resume();
  await dispatched;
  releaser.resume();
  expect(await startOrder(h, [wide, later])).toEqual([wide, later]);
});

it("fills the gap before a reservation, says when that is due, and follows an edited timeout", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  const first = await holding(h, { gpus: 1, timeout: "1h", grace: 0 });
  const wide = await h.submit({ ...TRUE, gpus: 4 });
  const long = await h.submit({ ...TRUE, gpus: 1, timeout: "2h" });
  expect((await h.ended(await h.submit({ ...TRUE, gpus: 2, timeout: "10m" }))).status).toBe("succeeded");
  await h.local.idle();
  const { grantedAt, startedAt } = (await h.run(first.id)).attempts[0];
  const startsBy = async () => Date.parse((await h.client.runs.why(wide)).startsBy as string);
  expect(await startsBy()).toBeLessThanOrEqual(Date.parse(grantedAt) + 3_600_000);
  expect(await startsBy()).toBeGreaterThan(Date.parse(grantedAt) + 3_500_000);
  expect(await h.client.runs.why(long)).toMatchObject({
    status: "queued",
    startsBy: null,
    why: expect.stringContaining(`could delay run ${wide}`),
  });
  expect((await h.call("getUsage", { query: {} })).reservations).toMatchObject([{ id: wide, cards: [0, 1, 2, 3] }]);

  await h.client.runs.edit(first.id, { set: { timeout: "3h" } });
  expect((await h.ended(long)).status).toBe("succeeded");
  expect(await startsBy()).toBe(Date.parse(startedAt as string) + 3 * 3_600_000);
});

it("starts all of a run's parties or none", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await setGroup(h, "default", { parallel: 8 });
  const first = await holding(h, { gpus: 2 });
  const id = await h.submit({ ...TRUE, gpus: 1, parties: { worker: { replicas: 2 }, large: { gpuMemory: "80GB" } } });
  expect(await h.run(id)).toMatchObject({ status: "queued", attempts: [] });
  first.open();
  expect((await h.ended(id)).attempts).toMatchObject([{ jobs: [{ gpus: [0] }, { gpus: [1] }, { gpus: [2] }] }]);
});

it("takes the slot whose own card is free, where slots are tied to cards", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await setGroup(h, "tied", { parallel: 2, env: { CUDA_VISIBLE_DEVICES: "{{slot}}" } });
  await holding(h, { env: { CUDA_VISIBLE_DEVICES: "0" } });
  await holding(h, { group: "tied" });
  const third = await h.submit({ ...TRUE, group: "tied" });
  expect((await h.run("2")).attempts).toMatchObject([{ slots: [1], cards: [1] }]);
  expect(await statusOf(h, third)).toBe("queued");
});

it("finds a short run behind sweeps, and a member of one whose timeout was cut", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await holding(h, { gpus: 1, timeout: "2h" });
  await h.submit({ ...TRUE, gpus: 4 });
  for (let sweep = 0; sweep < 4; sweep++) await h.submit({ ...TRUE, gpus: 1, count: 40 });
  expect((await h.ended(await h.submit({ ...TRUE, gpus: 1, timeout: "1m" }))).status).toBe("succeeded");
  await h.client.runs.edit("3.30", { set: { timeout: "3h" } });
  expect((await h.client.runs.why("3.30")).why).toContain("behind 31 runs");
  await h.client.runs.edit("3.30", { set: { timeout: "1h" } });
  expect((await h.ended("3.30")).status).toBe("succeeded");
});

// The edited member lies before the others or behind them, by a hash of its needs.
it.each([
  ["2h", true],
  ["7h", false],
])("promises a long sweep's member, edited to %s, a start only if it is next", async (timeout, isNext) => {
  const h = await useLocal({ gpus: "0:24GB" });
  const first = await holding(h, { gpus: 1, timeout: "1h" });
  const sweep = await h.submit({ command: h.gate().command, gpus: 1, count: 40 });
  await h.client.runs.edit(`${sweep}.0`, { set: { timeout } });
  const { startsBy } = await h.client.runs.why(`${sweep}.0`);
  first.open();
  await h.until(async () => (await h.run(sweep)).counts.running);
  expect([startsBy !== null, await statusOf(h, `${sweep}.0`)]).toEqual([isNext, isNext ? "running" : "queued"]);
});

it("starts the run that a gap's filler sets free, by passing a reservation to another", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await Promise.all([setGroup(h, "default", { parallel: 2 }), setGroup(h, "other", { parallel: 4 })]);
  await h.call("setLimit", { params: { name: "licence" }, body: { size: 2 } });
  await holding(h, { gpus: 1, timeout: "1d" });
  const first = await holding(h, { gpus: 3, timeout: "1h", limits: { licence: 2 } });
  const { command } = h.gate();
  await h.submit({ command, gpus: 4, group: "other" });
  // Once the filler has started, the first of these is short of room, and has the reservation in place of the last.
  await h.submit({ command, gpus: 1 });
  const filler = await h.submit({ command, gpus: 3, timeout: "1h" });
  await h.submit({ command, gpus: 3, limits: { licence: 2 } });
  const freed = await h.submit({ command, group: "other", limits: { licence: 1 } });
  first.open();
  await h.untilStatus(filler, "running");
  await h.local.idle();
  expect(await statusOf(h, freed)).not.toBe("queued");
});
