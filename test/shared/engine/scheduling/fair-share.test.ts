import { userInfo } from "node:os";
import { expect, it } from "vitest";
import { createClient } from "../../../../client/index.ts";
import { bookkeeping } from "../../../../shared/engine/money/bill.ts";
import { ledgers, readLedger } from "../../../../shared/engine/scheduling/ledger.ts";
import { BOOKS, ledgerKey, rosterOf } from "../../../../shared/ports/keys.ts";
import { EMPTY_BOOKS } from "../../../../shared/rules/money/books.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { cliText } from "../../../support/cli.ts";
import { useLocal } from "../../../support/local.ts";
import { FOUR_CARDS, holding, setGroup, startOrder } from "../../../support/runs.ts";

const BRIEF = { command: ["true"], gpus: 1 };

/** The harness, as a new user. */
async function userOf(h, name, settings = {}) {
  const { token } = await h.call("addUser", { body: { name, ...settings } });
  const { call } = createClient({ home: h.home, token, env: {} });
  return { ...h, submit: async (body) => (await call("submitRun", { body })).id };
}

const whyOf = async (h, id) => (await h.client.runs.why(id)).why;
const running = async (h, id) => (await h.run(id)).counts.running ?? 0;

it.each([
  ["on", true, ["urgent", "light", "flood"]],
  ["off", false, ["urgent", "flood", "light"]],
])("with fair share %s, orders a light user's run behind a flood, across groups", async (_, fairShare, expected) => {
  const h = await useLocal({ gpus: "0:24GB" });
  await Promise.all([setGroup(h, "other", { parallel: 1 }), h.call("setPolicy", { body: { fairShare } })]);
  const [ann, bob] = [await userOf(h, "ann"), await userOf(h, "bob")];
  const first = await holding(ann, { gpus: 1 });
  const sweep = await ann.submit({ ...BRIEF, count: 20 });
  const ids = {
    flood: `${sweep}.0`,
    light: await bob.submit({ ...BRIEF, group: "other" }),
    urgent: await ann.submit({ ...BRIEF, priority: 1 }),
  };
  first.open();
  expect(await startOrder(h, Object.values(ids))).toEqual(expected.map((name) => ids[name]));
});

it("finds a light user behind a flood of 200, says why, and strikes them off the roster afterwards", async () => {
  const h = await useLocal({ gpus: "0:24GB" });
  const [ann, bob] = [await userOf(h, "ann", { share: 2 }), await userOf(h, "bob")];
  const first = await holding(ann, { gpus: 1 });
  const sweep = await ann.submit({ command: h.gate().command, gpus: 1, count: 200 });
  const light = await bob.submit(BRIEF);
  await h.local.idle();
  expect(await whyOf(h, light)).toMatch(
    /is next in the queue .*; by fair share it is the turn of bob: .* is 0s for bob/,
  );
  expect(await whyOf(h, `${sweep}.3`)).toMatch(
    /behind 3 earlier runs of ann .* puts bob first: .* for ann \(share 2\)/,
  );
  expect((await h.client.runs.why(light)).startsBy).toBe(null);

  first.open();
  expect((await h.ended(light)).status).toBe("succeeded");
  await h.untilStatus(`${sweep}.0`, "running");
  await h.client.runs.cancel(sweep);
  await h.ended(sweep);
  await h.local.reconcile();
  const { pk, prefix } = rosterOf("default");
  expect((await foreground(h.services).store.range("slotsTable", pk, { prefix })).items).toEqual([]);
});

it("deals out room that comes free at once by shares, and all of it to one who is alone", async () => {
  const h = await useLocal();
  const [ann, bob] = [await userOf(h, "ann", { share: 2 }), await userOf(h, "bob")];
  await setGroup(h, "default", { parallel: 6, paused: true });
  const spec = { command: h.gate().command, count: 20 };
  const sweeps = [await bob.submit(spec), await ann.submit(spec)];
  await h.client.groups.resume("default");
  await h.until(async () => (await running(h, sweeps[0])) + (await running(h, sweeps[1])) === 6);
  expect([await running(h, sweeps[0]), await running(h, sweeps[1])]).toEqual([2, 4]);
  await h.client.runs.cancel(sweeps[1]);
  await h.until(async () => (await running(h, sweeps[0])) === 6);
});

it("holds a user to max-gpus across groups, counts what already runs, and lets others pass", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await setGroup(h, "other", { parallel: 4 });
  const [ann, bob] = [await userOf(h, "ann"), await userOf(h, "bob")];
  const first = await holding(ann, { gpus: 2, group: "other" });
  await h.call("setUser", { params: { name: "ann" }, body: { maxGpus: 2 } });
  const capped = await ann.submit({ command: h.gate().command, gpus: 1 });
  const rest = await ann.submit({ ...BRIEF, count: 20 });
  for (const id of [await bob.submit(BRIEF), await ann.submit({ command: ["true"] })])
    expect((await h.ended(id)).status).toBe("succeeded");
  await h.local.idle();

  const why = await whyOf(h, capped);
  expect(why).toContain(`needs 1 GPU of the max-gpus of ann, but 2 of 2 is held by run ${first.id}`);
  await cliText(/`slotwise (.+)` starts it now/.exec(why)[1].split(" "), { home: h.home });
  await h.untilStatus(capped, "running");
  expect((await h.run(rest)).counts).toEqual({ queued: 20 });
  first.open();
  expect((await h.ended(rest)).status).toBe("succeeded");
});

it("clears what a crash left in a lifted cap, when the cap is set again", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  const ann = await userOf(h, "ann");
  const { id } = await h.ended(await ann.submit(BRIEF));
  const [ports, key] = [foreground(h.services), ledgerKey("user", "ann")];
  await ledgers.put(ports, key, { holders: [{ id, ticket: 1, slots: [], weight: 1 }], groups: ["default"] });
  await h.call("setUser", { params: { name: "ann" }, body: { maxGpus: 1 } });
  expect((await readLedger(ports, "user", "ann")).holders).toEqual([]);
  expect((await h.ended(await ann.submit(BRIEF))).status).toBe("succeeded");
});

it.each([0, 20])("keeps the room for a run that preempted, though the scores flip, behind %i more", async (count) => {
  const h = await useLocal({ gpus: "0:24GB,1:24GB" });
  const [ann, bob] = [await userOf(h, "ann"), await userOf(h, "bob")];
  const history = { fadedAt: Date.now(), usualSeconds: 3_600, turns: { ann: { billed: 1_800, open: 0 } } };
  await bookkeeping.update(foreground(h.services), BOOKS, () => ({ ...EMPTY_BOOKS, ...history }));
  const first = await holding(bob, { gpus: 1, timeout: "1h" });
  if (count > 0) await bob.submit({ ...BRIEF, gpus: 2, count });
  const wide = await ann.submit({ command: h.gate().command, gpus: 2 });
  const filler = await holding(bob, { gpus: 1, preemptible: true });
  first.open();
  await h.untilStatus(wide, "running");
  expect(await h.run(filler.id)).toMatchObject({ status: "queued", attempts: [{ preempted: true }] });
});

it("caps pinned cards too, and runs from before their user was added", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await setGroup(h, "default", { env: { CUDA_VISIBLE_DEVICES: "{{slot}}" } });
  await holding(h, {});
  await h.client.groups.pause("default");
  const sweep = await h.submit({ command: h.gate().command, count: 3 });
  await userOf(h, userInfo().username.toUpperCase(), { maxGpus: 2 });
  await h.client.groups.resume("default");
  await h.untilStatus(`${sweep}.0`, "running");
  await h.local.idle();
  expect((await h.run(sweep)).counts).toEqual({ running: 1, queued: 2 });
});

it("counts nobody ahead who is capped, held by a budget, or gone", async () => {
  const h = await useLocal({ gpus: "0:24GB,1:24GB" });
  const [ann, bob] = [await userOf(h, "ann", { maxGpus: 1, share: 1_000 }), await userOf(h, "bob")];
  const dee = await userOf(h, "dee");
  await h.call("setBudget", { params: { name: "v" }, body: { gpuHours: 0, per: "day", project: "v" } });
  await Promise.all([holding(ann, { gpus: 1 }), holding(bob, { gpus: 1 })]);
  await bob.submit({ ...BRIEF, count: 20, project: "v" });
  const next = await bob.submit(BRIEF);
  await h.client.runs.cancel(await dee.submit({ ...BRIEF, gpus: 2 }));
  await ann.submit(BRIEF);
  expect(await whyOf(h, next)).toMatch(/is next in the queue [^;]*(; it starts by [^;]*)?$/);
});
