import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { createTurns } from "../../local/turns.ts";
import { markers, newMarker } from "../../shared/engine/markers.ts";
import { MARKER_PARTITIONS } from "../../shared/ports/keys.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";

it("starts a run again when a node's host is lost after a restart", async () => {
  const slotwise = await useLocal();
  const gate = slotwise.gate();
  const id = await slotwise.submit({ command: gate.command, nodes: 2 });
  await gate.reached(2);
  await slotwise.restart();
  expect(slotwise.loseHost(({ runId, node }) => runId === id && node === 1)).toBe(1);
  await gate.reached(4);
  gate.open();
  gate.open();
  expect(await slotwise.ended(id)).toMatchObject({
    status: "succeeded",
    attempts: [{ status: "failed" }, { number: 2 }],
  });
});

it("calls a user's resolver for a firing", async () => {
  const resolvers = join(temporaryFolder(), "resolvers.mjs");
  writeFileSync(resolvers, "export const nothing = () => null;");
  const { call } = await useLocal({ resolvers });
  await call("setSchedule", { params: { name: "daily" }, body: { every: "1d", resolver: "nothing" } });
  expect(await call("fireSchedule", { params: { name: "daily" } })).toMatchObject({ status: "skipped" });
});

it("takes work in turn, and overtakes work that fails or hangs", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const inTurn = createTurns().take;
  const last = vi.fn(async () => "done");
  const failing = inTurn(() => Promise.reject(new Error("broken")));
  void inTurn(() => new Promise(() => {}));
  const result = inTurn(last);
  await expect(failing).rejects.toThrow("broken");
  await vi.advanceTimersByTimeAsync(999);
  expect(last).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(await result).toBe("done");
});

it("finishes reconciling wherever earlier passes had stopped", async () => {
  const { handlers, local } = await useLocal();
  const services = foreground(local.services);
  // No run has these markers and they are old, so a pass removes each one that it reaches.
  const longAgo = { ...services, clock: { ...services.clock, now: () => 0 } };
  const mark = (kind) =>
    markers.putMany(
      services,
      Array.from({ length: 110 }, (_, n) => newMarker(longAgo, { kind, id: `${n + 1}` })),
    );
  const count = async (partition) => (await markers.page(services, partition, { limit: 1_000 })).items.length;
  const left = () => Promise.all([MARKER_PARTITIONS.submissions, MARKER_PARTITIONS.other].map(count));

  await mark("run");
  await handlers.reconciler({});
  expect(await left()).toEqual([10, 0]);
  await mark("run");
  await mark("change");
  await local.reconcile();
  expect(await left()).toEqual([0, 0]);
});
