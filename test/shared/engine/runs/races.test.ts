import { expect, it } from "vitest";
import { changes } from "../../../../shared/engine/changes/change.ts";
import { workOff } from "../../../../shared/engine/changes/work.ts";
import { afterCommit } from "../../../../shared/engine/runs/after-commit.ts";
import { commitSet } from "../../../../shared/engine/runs/commit.ts";
import { createEntries } from "../../../../shared/engine/runs/create.ts";
import { findEntry } from "../../../../shared/engine/runs/find.ts";
import { readBarrier } from "../../../../shared/engine/runs/store.ts";
import { ledgers, readLedger } from "../../../../shared/engine/scheduling/ledger.ts";
import { blockPipeline } from "../../../../shared/engine/sets/fail-fast.ts";
import { readPlan } from "../../../../shared/engine/sets/plans.ts";
import { changeKey, ledgerKey, markerKey } from "../../../../shared/ports/keys.ts";
import { setLimitName } from "../../../../shared/rules/scheduling/ledger.ts";
import { plannedEntry } from "../../../../shared/rules/sets/plan.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting, signal, stalling } from "../../../support/faults.ts";
import { type Harness, useLocal } from "../../../support/local.ts";
import { setGroup, statusesOf } from "../../../support/runs.ts";

const command = ["true"];

async function finish(h: Harness, id: string) {
  const { status } = await h.ended(id);
  await h.local.idle();
  return status;
}

it("makes a child wait for its parent when both are rerun by force, in either order", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const gate = h.gate();
  const parent = await h.submit({ command: gate.command });
  const child = await h.submit({ command, after: [parent] });
  for (const ids of [
    [parent, child],
    [child, parent],
  ]) {
    gate.open(0);
    await finish(h, child);
    await h.call("changeRuns", { body: { action: "rerun", force: true, ids } });
    await h.local.idle();
    expect((await h.run(child)).status).toBe("waiting");
  }
  gate.open(0);
  expect(await finish(h, child)).toBe("succeeded");
});

it("reruns a child whose parent succeeded and has been cleaned", async () => {
  const h = await useLocal();
  const parent = await h.submit({ command });
  const child = await h.submit({ command, after: [parent] });
  await finish(h, child);
  expect((await h.client.runs.clean({ ids: [parent] })).changed).toBe(1);
  await h.client.runs.rerun(child, { force: true });
  expect(await h.ended(child)).toMatchObject({ status: "succeeded", attempts: [{}, {}] });
});

it("fails fast again after a rerun from outside has revived the failed step", async () => {
  const h = await useLocal();
  const parent = await h.submit({ command });
  const id = await h.submit({ after: [parent], steps: { a: { command: ["false"] }, b: { command, delay: "1h" } } });
  await finish(h, id);
  await h.client.runs.rerun(parent, { force: true });
  await h.client.runs.edit(`${id}.b`, { set: { delay: "1h" } });
  expect(await finish(h, id)).toBe("failed");
  expect(await statusesOf(h, id)).toEqual({ a: "failed", b: "cancelled" });
});

it("does not take a sweep that was only blocked for a new failure", async () => {
  const h = await useLocal();
  const id = await h.submit({ steps: { a: { command: ["false"] }, b: { command, count: 2, hold: true } } });
  await finish(h, id);
  const context = foreground(h.services);
  // As if a rerun had lifted the bar just before the sweep's end was followed up.
  await commitSet(context, id, (pipeline) => Object.assign(pipeline, { status: "waiting", failure: undefined }));
  expect(await blockPipeline(context, await findEntry(context, `${id}.b`))).toBeUndefined();
  expect(await blockPipeline(context, await findEntry(context, `${id}.a`))).toBeDefined();
});

it("keeps a sweep from a clean while one of its runs is being revived", async () => {
  const [reviving, cleaned] = [signal(), signal()];
  const stall = async (input: any, call: (input: any) => Promise<unknown>) => {
    if (input.Item.pk.S.startsWith("members#") && input.Item.data.S.includes('"generation":1')) {
      reviving.fire();
      await cleaned.fired;
    }
    return call(input);
  };
  const h = await useLocal({ wrap: intercepting({ "dynamo.putItem": stall }) });
  const id = await h.submit({ command, count: 1 });
  await finish(h, id);
  const rerun = h.client.runs.rerun(id, { force: true });
  await reviving.fired;
  const clean = await h.client.runs.clean({ ids: [id] });
  cleaned.fire();
  expect([clean.changed, (await rerun).changed]).toEqual([0, 1]);
  expect((await h.ended(`${id}.0`)).attempts).toHaveLength(2);
});

it("starts nothing that a stalled writer stores again after a clean", async () => {
  const h = await useLocal();
  const context = foreground(h.services);
  const id = await h.submit({ command, count: 1 });
  const [plan, gate]: any[] = [await readPlan(context, id), await readBarrier(context, `${id}.0`)];
  await finish(h, id);
  await h.client.runs.clean({ ids: [id] });
  await afterCommit(context, await createEntries(context, [plannedEntry(plan, []), plannedEntry(plan, [0])], gate));
  await h.local.idle();
  expect(await h.client.runs.list()).toEqual([]);
  expect(await h.run(`${id}.0`)).toMatchObject({ status: "cancelled", attempts: [] });
});

it("submits no job for a run that was cancelled and cleaned while its submit stalled", async () => {
  const [stalled, cleaned] = [signal(), signal()];
  let submits = 0;
  const stall = async (input: any, call: (input: any) => Promise<unknown>) => {
    if (input.Item.data.S.includes('"intentUntil"')) {
      stalled.fire();
      await cleaned.fired;
    }
    return call(input);
  };
  const count = async () => ({ jobId: `job-${++submits}` });
  const h = await useLocal({ wrap: intercepting({ "dynamo.putItem": stall, "batch.submitJob": count }) });
  const id = await h.submit({ command });
  await stalled.fired;
  await h.call("cancelRun", { params: { id } });
  expect((await h.client.runs.clean({ ids: [id] })).changed).toBe(1);
  cleaned.fire();
  await h.local.idle();
  expect(submits).toBe(0);
});

it("does not hold a released run again when a stalled worker repeats the hold", async () => {
  const h = await useLocal();
  const id = await h.submit({ command, delay: "1h" });
  const hold = await h.call("holdRun", { params: { id } });
  await h.call("releaseRun", { params: { id } });
  const stored: any = await changes.get(foreground(h.services), changeKey(hold.id.slice(2)));
  await workOff(foreground(h.services), { ...stored, revision: "older", value: { ...stored.value, done: false } });
  expect((await h.run(id)).status).toBe("waiting");
});

it("cancels the rest of a sweep when the rerun of one member overtakes the cancel", async () => {
  let isArmed = false;
  const stall = stalling(({ Item }) => isArmed && Item.pk.S === "changes");
  const h = await useLocal({ wrap: intercepting({ "dynamo.putItem": stall.intercept }) });
  const id = await h.submit({ command, count: 3, hold: true });
  await h.client.runs.cancel(`${id}.0`);
  isArmed = true;
  const cancel = h.client.runs.cancel(id);
  await stall.reached;
  await h.client.runs.rerun(`${id}.0`);
  stall.resume();
  await cancel;
  await finish(h, `${id}.0`);
  expect(Object.values(await statusesOf(h, id))).toEqual(["succeeded", "cancelled", "cancelled"]);
});

it.each([
  [0, "succeeded"],
  [1, "upstream-failed"],
])("lets a run learn of a parent's exit with %i that came while it was being rerun", async (exitCode, status) => {
  const isRevival = ({ Item }) => Item.pk.S.startsWith("runs@") && JSON.parse(Item.data.S).invalidating;
  const stall = stalling(isRevival);
  const toldChildren = signal();
  // The parent's marker goes once all that follows from its end is done.
  const { sk } = markerKey({ kind: "run", id: "1" }, 0);
  const batchWriteItem = (input, call) => {
    const requests: any[] = Object.values(input.RequestItems).flat();
    if (requests.some(({ DeleteRequest }) => DeleteRequest?.Key.sk.S === sk)) toldChildren.fire();
    return call(input);
  };
  const h = await useLocal({
    wrap: intercepting({ "dynamo.putItem": stall.intercept, "dynamo.batchWriteItem": batchWriteItem }),
  });
  const gate = h.gate();
  const parent = await h.submit({ command: gate.command });
  const child = await h.submit({ command, after: [parent] });
  await h.client.runs.cancel(child);
  const rerun = h.client.runs.rerun(child);
  await stall.reached;
  gate.open(exitCode);
  await toldChildren.fired;
  stall.resume();
  await rerun;
  expect((await h.run(child)).status).not.toBe("waiting");
  expect((await h.ended(child)).status).toBe(status);
});

it("frees a half-made grant of maxConcurrent when its sweep ends", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { paused: true });
  const id = await h.submit({ command, count: 1, maxConcurrent: 1 });
  const holders = [{ id: `${id}.0`, ticket: 1, slots: [], weight: 1 }];
  await ledgers.put(foreground(h.services), ledgerKey("limit", setLimitName(id)), { size: 1, groups: [], holders });
  await h.call("cancelRun", { params: { id } });
  await finish(h, id);
  expect((await readLedger(foreground(h.services), "limit", setLimitName(id)))?.holders).toEqual([]);
});
