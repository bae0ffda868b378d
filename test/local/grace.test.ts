import { expect, it, onTestFinished, vi } from "vitest";
import { useLocal } from "../support/local.ts";
import { useRunner } from "./use-runner.ts";

const HOUR = 3_600;

/** Moves the runner's clock, so that no test waits for a grace or races with one. */
function skip(seconds: number) {
  const now = Date.now() + seconds * 1_000;
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ["Date"], now });
  onTestFinished(() => void vi.useRealTimers());
}

/** A job that reports each SIGTERM, and ends only once its gate is open. */
async function stubbornJob(batch, env) {
  const gate = batch.gate();
  const shell = `trap 'echo term' TERM; sh -c "$GATE" & until wait; do :; done; echo saved`;
  const id = await batch.submit(shell, { env: { ...env, GATE: `trap '' TERM; ${gate.shell}` } });
  await gate.reached();
  return {
    id,
    gate,
    stop: () => batch.runner.terminateJob({ jobId: id, reason: "cancelled" }),
    signalled: () => batch.until(async () => (await batch.output(id)).includes("term")),
  };
}

it("gives a job its own longer grace and one SIGTERM, across restarts, and logs what it prints meanwhile", async () => {
  const batch = await useRunner("none", { graceSeconds: 0 });
  const job = await stubbornJob(batch, { SLOTWISE_GRACE: String(HOUR) });
  await batch.restart();
  await job.stop();
  await job.signalled();
  await batch.restart(() => skip(HOUR - 60));
  job.gate.open();
  expect(await batch.ended(job.id)).toMatchObject({ statusReason: "cancelled", container: { exitCode: 0 } });
  expect(await batch.output(job.id)).toEqual(["term", "saved"]);
});

it("does not start the grace again at a restart", async () => {
  const batch = await useRunner();
  const job = await stubbornJob(batch, { SLOTWISE_GRACE: String(HOUR) });
  await job.stop();
  await batch.restart(() => skip(HOUR + 1));
  expect((await batch.ended(job.id)).container.exitCode).toBe(137);
});

it("counts the grace from SIGTERM, when the scheduler died between deciding and signalling", async () => {
  const batch = await useRunner();
  const job = await stubbornJob(batch, { SLOTWISE_GRACE: String(HOUR) });
  const progress = { startedAt: 1, nodes: [{ devices: [], stop: { at: 2, reason: "cancelled" } }] };
  await batch.restart(() => batch.append(`jobs/live/${job.id}/job.jsonl`, `\n${JSON.stringify({ progress })}`));
  await job.signalled();
  job.gate.open();
  expect((await batch.ended(job.id)).container.exitCode).toBe(0);
});

it.each(["0", "0.05"])("kills a job after its own grace of %s s", async (SLOTWISE_GRACE) => {
  const batch = await useRunner("none", { graceSeconds: HOUR });
  const job = await stubbornJob(batch, { SLOTWISE_GRACE });
  await job.stop();
  expect((await batch.ended(job.id)).container.exitCode).toBe(137);
});

it.each(["", "-1", "30s", "Infinity"])("refuses a grace of %j", async (SLOTWISE_GRACE) => {
  const batch = await useRunner();
  await expect(batch.submit("true", { env: { SLOTWISE_GRACE } })).rejects.toThrow(/SLOTWISE_GRACE=.*seconds/);
});

it("tells the handlers the default grace", async () => {
  const slotwise = await useLocal({ graceSeconds: undefined });
  expect(slotwise.services.settings.graceSeconds).toBe(30);
  await slotwise.restart({ graceSeconds: 0 });
  expect(slotwise.services.settings.graceSeconds).toBe(0);
});
