import { expect, it } from "vitest";
import { advance } from "../../../../shared/engine/runs/commit.ts";
import { readEntry } from "../../../../shared/engine/runs/store.ts";
import { ledgers } from "../../../../shared/engine/scheduling/ledger.ts";
import { ledgerKey } from "../../../../shared/ports/keys.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { FOUR_CARDS, holding, setGroup, startOrder } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };

it("gives a freed limit to the highest priority of any group", async () => {
  const h = await useLocal();
  await h.client.limits.set("lic", 2);
  await Promise.all(["a", "b"].map((name) => setGroup(h, name, { parallel: 4 })));
  const gate = h.gate();
  const sweep = await h.submit({ command: gate.command, count: 40, group: "a", priority: -5, limits: { lic: 1 } });
  const urgent = await h.submit({ command: h.gate().command, group: "b", priority: 100, limits: { lic: 1 } });
  gate.open();
  await h.untilStatus(urgent, "running");
  expect(await h.run(sweep)).toMatchObject({ counts: { queued: 38 } });
});

it("caps the GPUs of several groups, counting what already runs, and leaves other runs alone", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await Promise.all(["a", "b"].map((name) => setGroup(h, name, { parallel: 4 })));
  const cap = (body) => h.call("setLimit", { params: { name: "team" }, body });
  const first = await holding(h, { group: "a", gpus: 2 });
  expect(await cap({ size: 2, gpusOf: ["a", "b"] })).toMatchObject({ used: 2, gpusOf: ["a", "b"] });
  const capped = await h.submit({ command: h.gate().command, group: "b", gpus: 1 });
  for (const spec of [{ group: "b" }, { gpus: 1 }]) await h.ended(await h.submit({ ...TRUE, ...spec }));
  expect((await h.client.runs.why(capped)).why).toContain("needs 1 GPU of the cap team, but 2 of 2 is held by run 1");
  await expect(h.submit({ ...TRUE, group: "a", gpus: 3 })).rejects.toThrow('the cap "team" allows its group 2');
  await expect(cap({ size: 2, gpusOf: ["c"] })).rejects.toThrow('unknown group "c"');
  first.open();
  await h.untilStatus(capped, "running");
  expect(await cap({ size: 1 })).toMatchObject({ used: 1, gpusOf: ["a", "b"] });
  const last = await h.submit({ ...TRUE, group: "a", gpus: 1 });
  expect((await h.run(last)).status).toBe("queued");
  await h.client.limits.remove("team");
  expect((await h.ended(last)).status).toBe("succeeded");
});

it("keeps the place of the members that a sweep has yet to create", async () => {
  const h = await useLocal({ wrap: intercepting({ "lambda.invoke": async () => ({}) }) });
  await setGroup(h, "default", { parallel: 2, paused: true });
  const sweep = await h.submit({ command: h.gate().command, count: 120, priority: 10 });
  // The request created one page, and no reconciler goes on with the rest.
  const context = foreground(h.services);
  for (let index = 0; index < 50; index++)
    await advance(foreground(h.services), `${sweep}.${index}`, (run) => (run.held = true));
  expect((await readEntry(context, sweep))?.value).toMatchObject({ created: 50 });
  const later = await h.submit(TRUE);
  await h.client.groups.resume("default");
  expect((await h.client.runs.why(later)).why).toContain(`kept for the sweep ${sweep}`);
  await h.local.reconcile();
  expect((await h.client.groups.get("default")).holders.map(({ id }) => id)).toEqual([`${sweep}.50`, `${sweep}.51`]);
});

it("reads as much to start a run behind 24 capped sweeps as behind 8", async () => {
  const readsBehind = async (sweeps, specOf) => {
    let reads = 0;
    const count = (input, call) => call(input).finally(() => reads++);
    const h = await useLocal({
      wrap: intercepting({
        "dynamo.query": count,
        "dynamo.getItem": count,
        "dynamo.batchGetItem": count,
        "sfn.startExecution": async () => ({}),
      }),
    });
    await setGroup(h, "default", { parallel: 4, paused: true });
    for (let index = 0; index < sweeps; index++) await h.submit({ ...TRUE, count: 3, ...(await specOf(h, index)) });
    reads = 0;
    expect((await h.client.groups.resume("default")).holders.map(({ id }) => id)).toEqual(["1.0", "2.0", "3.0", "4.0"]);
    return reads;
  };
  const capped = () => ({ maxConcurrent: 1 });
  const limited = (h, index) => h.client.limits.set(`l${index}`, 1).then(({ name }) => ({ limits: { [name]: 1 } }));
  for (const specOf of [capped, limited]) expect(await readsBehind(24, specOf)).toBe(await readsBehind(8, specOf));
});

it("finds the one run that can start behind a long queue that a limit holds up", async () => {
  const h = await useLocal();
  await h.client.limits.set("closed", 0);
  await setGroup(h, "default", { paused: true });
  for (let index = 0; index < 40; index++) await h.submit({ ...TRUE, limits: { closed: 1 } });
  const free = await h.submit(TRUE);
  await h.client.groups.resume("default");
  expect((await h.ended(free)).status).toBe("succeeded");
});

it("keeps a freed limit for the first run of a full group, so that it cannot starve between the two", async () => {
  const h = await useLocal();
  await h.client.limits.set("lic", 1);
  await Promise.all(["a", "b"].map((name) => setGroup(h, name, { parallel: 1 })));
  const [licensed, seated] = [await holding(h, { group: "a", limits: { lic: 1 } }), await holding(h, { group: "b" })];
  const low = await h.submit({ ...TRUE, group: "a", priority: -5, limits: { lic: 1 } });
  const plain = await h.submit({ ...TRUE, group: "b" });
  const urgent = await h.submit({ ...TRUE, group: "b", priority: 100, limits: { lic: 1 } });
  licensed.open();
  await h.ended(licensed.id);
  await h.local.idle();
  seated.open();
  expect((await startOrder(h, [low, plain, urgent]))[0]).toBe(urgent);
});

it("stops granting before a ledger outgrows its item", async () => {
  const h = await useLocal({ wrap: intercepting({ "sfn.startExecution": async () => ({}) }) });
  const context = foreground(h.services);
  const long = Array.from({ length: 8 }, (_, index) => `limit#${String(index).repeat(64)}`);
  const holder = (slot) => ({ id: `9.${slot}`, ticket: 1, slots: [slot], weight: 1, endsBy: 0, pools: long });
  const fill = (count) =>
    ledgers.put(context, ledgerKey("group", "default"), {
      size: 0,
      groups: [],
      holders: Array.from({ length: count }, (_, slot) => holder(slot)),
    });
  await fill(540);
  expect((await h.run(await h.submit(TRUE))).status).toBe("queued");
  await fill(500);
  expect((await h.run(await h.submit(TRUE))).status).toBe("starting");
});
