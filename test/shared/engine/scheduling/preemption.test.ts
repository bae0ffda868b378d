import { expect, it } from "vitest";
import { useLocal } from "../../../support/local.ts";
import { holding, logsOf, startOrder } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };

/** Saves on SIGTERM, once `saving` lets it, and succeeds as soon as it finds what it saved. */
function checkpointing(running, saving) {
  const save = `(${saving.shell}); echo saved >"$SLOTWISE_OUTPUT/state"; exit 0`;
  return {
    env: { SAVE: save },
    shell: `cat "$SLOTWISE_OUTPUT/state" 2>/dev/null && exit; trap 'eval "$SAVE"' TERM; (${running.shell})`,
  };
}

it("stops a preemptible run for a higher priority, keeps the room, and resumes it with its output", async () => {
  const h = await useLocal({ gpus: "0:24GB,1:24GB" });
  const [running, saving] = [h.gate(), h.gate()];
  const victim = await h.submit({
    ...checkpointing(running, saving),
    gpus: 1,
    preemptible: true,
    grace: "1m",
    maxWait: "1h",
  });
  await running.reached();
  const urgent = await h.submit({ ...TRUE, gpus: 2, priority: 5 });
  await saving.reached();
  const short = await h.submit({ ...TRUE, gpus: 1, timeout: 30, preemptible: true });
  expect((await h.client.runs.why(urgent)).why).toContain(`waits for run ${victim} to stop`);
  expect((await h.run(short)).status).toBe("queued");
  saving.open();
  expect((await h.ended(victim)).attempts).toMatchObject([
    { status: "cancelled", preempted: true, reason: `it was preempted by run ${urgent}` },
    { status: "succeeded", preempted: false },
  ]);
  expect(await logsOf(h, victim)).toBe("saved\n");
  expect(await startOrder(h, [victim, urgent, short])).toEqual([victim, urgent, victim, short]);
});

it("lets a preemptible run fill any gap, and stops it only when that lets the reservation start", async () => {
  const h = await useLocal({ gpus: "0:24GB,1:24GB" });
  const first = await holding(h, { gpus: 1, timeout: "1h" });
  const wide = await h.submit({ ...TRUE, gpus: 2 });
  const filler = await holding(h, { gpus: 1, preemptible: true });
  await h.local.reconcile();
  expect((await h.run(filler.id)).status).toBe("running");
  first.open();
  expect((await h.ended(wide)).status).toBe("succeeded");
  expect((await h.untilStatus(filler.id, "running")).attempts).toMatchObject([
    { preempted: true },
    { preempted: false },
  ]);
});

it("requeues a running run without spending a retry, and says why it leaves another alone", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, retries: 1, retryDelay: 0 });
  const queued = await h.submit(TRUE);
  await gate.reached();
  expect(await h.call("changeRuns", { body: { action: "requeue", ids: [id, queued] } })).toMatchObject({
    changed: 1,
    notes: [{ id: queued }],
  });
  await gate.reached(2);
  gate.open(1);
  await gate.reached(3);
  gate.open();
  expect((await h.ended(id)).attempts).toMatchObject([
    { reason: "it was requeued", preempted: false },
    { status: "failed" },
    { status: "succeeded" },
  ]);
});
