import { expect, it } from "vitest";
import { useSchedules } from "../../../support/schedules.ts";

const day = (number) => `2024-01-0${number}T00:00:00Z`;
/** Daily in the past alone, so that no timer fires when a test moves the clock. */
const DAILY = { cron: "0 0 * * ? 2024,2199" };
const RANGE = { from: "2024-01-01", to: "2024-01-04" };

it("runs each past time once and in order, and revives a time that was skipped", async () => {
  const { h, tasks, schedules, deliver, json, cli, untilFirings, runIds } = await useSchedules();
  await tasks.add("job", { shell: 'echo "$SLOTWISE_SCHEDULED_TIME"' });
  await schedules.set("s", { ...DAILY, task: "job", overlap: "skip" });
  await schedules.pause("s");
  expect(await deliver(day(2))).toMatchObject({ status: "skipped" });
  const backfill = () => json("schedule", "backfill", "s", "--from", RANGE.from, "--to", RANGE.to);
  expect(await backfill()).toMatchObject({ status: "done", total: 4, delivered: 4 });
  await untilFirings(4, "started");
  await backfill();
  const logs = [];
  for (const id of await runIds()) logs.push(await h.ended(id).then(() => cli("logs", id)));
  expect(logs.map(({ stdout }) => stdout.trim())).toEqual([1, 2, 3, 4].map(day));
});

it("goes on from where it was cut off", async () => {
  const { h, world, tasks, schedules, untilFirings } = await useSchedules();
  await tasks.add("job", { command: ["true"], hold: true });
  await schedules.set("s", { ...DAILY, resolver: "pick" });
  world.fails = (_, input) => input.Item?.pk.S === "backfills" && world.calls.length === 2;
  const { id } = await schedules.backfill("s", RANGE);
  await untilFirings(2, "started");
  await h.restart({}, () => {
    world.fails = () => false;
  });
  await h.until(async () => (await schedules.getBackfill(id)).status === "done");
  expect(world.calls.map(({ scheduledTime }) => scheduledTime)).toEqual([1, 2, 3, 4].map(day));
});

it("ends a chain of invocations before Lambda would, and goes on at the reconciler's next pass", async () => {
  const { h, world, tasks, schedules, untilFirings } = await useSchedules({ settings: { hostProcesses: false } });
  await tasks.add("job", { command: ["true"], hold: true });
  await schedules.set("s", { ...DAILY, resolver: "pick" });
  await schedules.backfill("s", { from: "2024-01-01", to: "2024-01-20", overlap: "buffer-all" });
  await untilFirings(19, "buffered");
  await h.local.idle();
  // Each call is so slow that its Lambda hands the next firing to another.
  world.pick = () => {
    world.skew += 11_000;
    return null;
  };
  await h.client.runs.cancel("1");
  await h.local.idle();
  expect(world.calls.length).toBe(1 + 12);
  await h.local.reconcile();
  await untilFirings(19, "skipped");
  expect(new Set(world.calls.map(({ scheduledTime }) => scheduledTime)).size).toBe(20);
});

it("refuses a range that is backwards, too long or in the future", async () => {
  const { schedules, firings } = await useSchedules();
  await schedules.set("s", { every: "1h", resolver: "pick" });
  await expect(schedules.backfill("s", { from: RANGE.to, to: RANGE.from })).rejects.toThrow("is before from");
  await expect(schedules.backfill("s", { from: "1990-01-01", to: "now" })).rejects.toThrow("more than 10000 times");
  await expect(schedules.backfill("s", { from: "2198-01-01", to: "2198-01-02" })).rejects.toThrow("in the future");
  expect(await firings()).toEqual([]);
});
