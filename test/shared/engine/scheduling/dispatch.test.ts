import { expect, it } from "vitest";
import { ledgers } from "../../../../shared/engine/scheduling/ledger.ts";
import { ledgerKey } from "../../../../shared/ports/keys.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting, stalling } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { logsOf, setGroup, slotsFree, startOrder } from "../../../support/runs.ts";

it("gives a freed slot to the next run, not the next integer", async () => {
  const h = await useLocal();
  await setGroup(h, "pair", { parallel: 2 });
  const [one, two] = [h.gate(), h.gate()];
  const first = await h.submit({ group: "pair", command: one.command });
  const second = await h.submit({ group: "pair", command: two.command });
  const third = await h.submit({ group: "pair", shell: "echo $SLOTWISE_SLOT" });
  expect((await h.run(third)).status).toBe("queued");
  two.open();
  expect((await h.ended(third)).attempts).toMatchObject([{ slots: [1], status: "succeeded" }]);
  expect(await logsOf(h, third)).toBe("1\n");
  expect((await h.run(first)).attempts).toMatchObject([{ slots: [0], endedAt: null }]);
  expect((await h.run(second)).attempts).toMatchObject([{ slots: [1] }]);
});

it("starts runs by priority, then age, and spends no execution on those that wait", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { paused: true });
  const ids: string[] = [];
  for (const priority of [0, 5, -1, 5, 0]) ids.push(await h.submit({ command: ["true"], priority }));
  await h.client.runs.edit(ids[2] as string, { set: { priority: 3 } });
  expect(h.lines.filter(({ message }) => message.includes("got slot"))).toEqual([]);
  await h.client.groups.resume("default");
  expect(await startOrder(h, ids)).toEqual(["2", "4", "3", "1", "5"]);
});

it("keeps freed slots for a wide run instead of giving them to later narrow ones", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const gate = h.gate();
  await h.submit({ command: gate.command });
  const wide = await h.submit({ shell: "echo $SLOTWISE_SLOTS", slots: 2 });
  const narrow = await h.submit({ command: ["true"] });
  expect((await h.run(narrow)).status).toBe("queued");
  gate.open();
  expect(await startOrder(h, [wide, narrow])).toEqual([wide, narrow]);
  expect(await logsOf(h, wide)).toBe("0,1\n");
});

it("stops nothing when a group shrinks, and passes over a run that no longer fits", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const [one, two] = [h.gate(), h.gate()];
  const first = await h.submit({ command: one.command });
  await h.submit({ command: two.command });
  const wide = await h.submit({ command: ["true"], slots: 2 });
  const narrow = await h.submit({ command: ["true"] });
  await setGroup(h, "default", { parallel: 1 });
  one.open();
  await h.ended(first);
  await h.local.idle();
  expect((await h.run(narrow)).status).toBe("queued");
  two.open();
  expect((await h.ended(narrow)).status).toBe("succeeded");
  expect((await h.client.runs.why(wide)).why).toContain("needs 2 slots, but group default now has 1");
});

it("lets a full limit block only the runs that need it, across groups", async () => {
  const h = await useLocal();
  await h.client.limits.set("licence", 3);
  await setGroup(h, "a", { parallel: 4 });
  await setGroup(h, "b", { parallel: 4 });
  const gate = h.gate();
  const holder = await h.submit({ group: "a", command: gate.command, limits: { licence: 2 } });
  const heavy = await h.submit({ group: "b", command: ["true"], limits: { licence: 3 } });
  const light = await h.submit({ group: "b", command: ["true"], limits: { licence: 1 } });
  await h.ended(await h.submit({ group: "b", command: ["true"] }));
  expect((await h.client.runs.why(heavy)).why).toContain(`limit licence, but 2 of 3 is held by run ${holder}`);
  // It would fit, but light runs could then keep the heavy one out for ever.
  expect((await h.run(light)).status).toBe("queued");
  gate.open();
  expect(await startOrder(h, [heavy, light])).toEqual([heavy, light]);
  await h.until(async () => (await h.client.limits.list())[0]?.used === 0);
});

it("takes back a slot that a dispatcher took after the run had been cancelled", async () => {
  const h = await useLocal();
  const id = await h.submit({ command: ["true"], hold: true });
  await h.client.runs.cancel(id);
  const holders = [{ id, ticket: 1, slots: [0], weight: 1 }];
  await ledgers.put(foreground(h.services), ledgerKey("group", "default"), { holders, groups: [] });
  const next = await h.submit({ command: ["true"] });
  expect((await h.run(next)).status).toBe("queued");
  await h.local.reconcile();
  expect((await h.ended(next)).status).toBe("succeeded");
});

it("undoes a half-made grant, so that a run of higher priority is not stalled by it", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { paused: true });
  const low = await h.submit({ command: ["true"] });
  const high = await h.submit({ command: ["true"], priority: 9 });
  const holders = [{ id: low, ticket: 1, slots: [0], weight: 1 }];
  await ledgers.put(foreground(h.services), ledgerKey("group", "default"), { holders, groups: [] });
  await h.local.reconcile();
  expect(await startOrder(h, [low, high])).toEqual([high, low]);
  await slotsFree(h);
});

it("gives back half a grant although its next look at the queue does not come to that run", async () => {
  const isSeating = ({ Item }) => Item.pk.S === "group#default" && JSON.parse(Item.data.S).holders.length > 0;
  const stall = stalling(isSeating);
  const h = await useLocal({ wrap: intercepting({ "dynamo.putItem": stall.intercept }) });
  await h.client.limits.set("licence", 1);
  await setGroup(h, "default", { paused: true });
  const id = await h.submit({ command: ["true"], limits: { licence: 1 } });
  const resumed = h.client.groups.resume("default");
  await stall.reached;
  expect(await h.client.limits.list()).toMatchObject([{ used: 1 }]);
  await setGroup(h, "default", { paused: true });
  stall.resume();
  await resumed;
  expect(await h.client.limits.list()).toMatchObject([{ used: 0 }]);
  expect((await h.run(id)).status).toBe("queued");
});
