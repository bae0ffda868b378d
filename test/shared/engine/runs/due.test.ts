import { expect, it } from "vitest";
import { createHandler as createReconciler } from "../../../../functions/reconciler/handler.ts";
import { systemClock } from "../../../../local/clock.ts";
import { readRun } from "../../../../shared/engine/runs/store.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting, withoutCards } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { holding, setGroup } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };

/** A scheduler whose handlers can be moved to a later time. */
async function useSkewed(options = {}) {
  const time = { skew: 0 };
  const h = await useLocal({ clock: { ...systemClock, now: () => Date.now() + time.skew }, ...options });
  return { h, time };
}

it("wakes every member of a sweep whose delay was edited, without a pass of the reconciler", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { paused: true });
  const id = await h.submit({ ...TRUE, count: 160, delay: "1h" });
  await h.client.runs.edit(id, { set: { delay: 0.5 } });
  await h.until(async () => (await h.run(id)).counts.queued === 160);
  expect(h.lines.filter(({ level }) => level !== "info")).toEqual([]);
});

it("holds no execution for runs that wait with a maxWait or for a retry, and still ends or starts them", async () => {
  const { h, time } = await useSkewed();
  const retried = await h.submit({ shell: "[ $SLOTWISE_ATTEMPT = 2 ]", retries: 1, retryDelay: "30m" });
  await h.untilStatus(retried, "waiting");
  await setGroup(h, "closed", { paused: true });
  const impatient = await h.submit({ ...TRUE, group: "closed", count: 20, maxWait: "1h" });
  await h.until(() => h.local.executions.running().length === 0);
  time.skew = 3_700_000;
  await h.handlers.reconciler({});
  expect(await h.ended(impatient)).toMatchObject({ counts: { "timed-out": 20 } });
  expect((await h.ended(retried)).status).toBe("succeeded");
});

it("holds a run to its maxWait until all required parties have started", async () => {
  const { h, time } = await useSkewed({ gpus: "0:24GB,1:24GB", wrap: withoutCards });
  await setGroup(h, "default", { parallel: 3 });
  await holding(h, { gpus: 1 });
  const { id } = await holding(h, { gpus: 1, maxWait: "1h", parties: { worker: { replicas: 2 } } });
  time.skew = 3_700_000;
  await h.handlers.reconciler({});
  expect(await h.ended(id)).toMatchObject({ status: "timed-out", reason: expect.stringContaining("max-wait") });
});

it("times out a silent job, but counts an unfinished line as output", async () => {
  const { h, time } = await useSkewed();
  const [before, after] = [h.gate(), h.gate()];
  const id = await h.submit({ shell: `(${before.shell}); printf .; ${after.shell}`, stallTimeout: "1h" });
  await before.reached();
  const startedAt = Date.parse((await h.untilStatus(id, "running")).startedAt as string);
  // File times are coarse.
  await h.until(() => Date.now() > startedAt + 100);
  before.open();
  await after.reached();
  const { logStream } = (await readRun(foreground(h.services), id))?.value.attempts[0].jobs[0].copies[0] ?? {};
  const wroteAt = await h.until(() => foreground(h.services).executor.lastOutputAt(logStream as string));
  const passAt = (now) => createReconciler({ ...h.services, clock: { ...systemClock, now: () => now } })({}, {} as any);
  await passAt(wroteAt + 3_599_999);
  expect((await h.run(id)).status).toBe("running");
  time.skew = 3_700_000;
  await h.handlers.reconciler({});
  expect(await h.ended(id)).toMatchObject({
    status: "timed-out",
    reason: "it wrote nothing for its stall timeout of 1h",
  });
});

it("ends a silent job by itself, and a running one whose timeout is cut short", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const silent = await h.submit({ command: h.gate().command, stallTimeout: 1 });
  const { id } = await holding(h, {});
  await expect(h.client.runs.edit(id, { set: { timeout: 1, priority: 1 } })).rejects.toThrow("already running");
  await h.client.runs.edit(id, { set: { timeout: 0.01 } });
  expect((await h.ended(id)).reason).toContain("ran past its timeout");
  expect((await h.ended(silent)).reason).toContain("stall timeout");
});

it("refuses on AWS what Batch cannot do", async () => {
  const h = await useLocal({ wrap: (services) => intercepting({}, { hostProcesses: false })(withoutCards(services)) });
  await expect(h.submit({ ...TRUE, grace: "2m" })).rejects.toThrow("Batch kills a job 30 s after SIGTERM");
  await expect(h.submit({ ...TRUE, stallTimeout: 5 })).rejects.toThrow("at least 60 s");
  await expect(h.call("listGpus")).rejects.toThrow("no cards to list");
  const { id } = await holding(h, { timeout: "1h" });
  await expect(h.client.runs.edit(id, { set: { timeout: "2h" } })).rejects.toThrow("shortened but not raised");
  for (const timeout of ["30m", "1h"])
    expect(await h.client.runs.edit(id, { set: { timeout } })).toMatchObject({ changed: 1 });
});

it("does not hold maxWait against a run that has started and was requeued", async () => {
  const { h, time } = await useSkewed();
  const { id } = await holding(h, { maxWait: "1h" });
  await h.client.groups.pause("default");
  await h.client.runs.requeue(id);
  await h.untilStatus(id, "queued");
  time.skew = 3_700_000;
  await h.local.reconcile();
  expect((await h.run(id)).status).toBe("queued");
});
