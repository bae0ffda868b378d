import { expect, it } from "vitest";
import { minutesAgo, RARELY, useSchedules } from "../../../support/schedules.ts";

/** Four firings of a job that waits at a gate, each delivered twice, all at once. */
async function race(overlap: string) {
  const scheduler = await useSchedules();
  const gate = scheduler.h.gate();
  await scheduler.tasks.add("job", { command: gate.command });
  await scheduler.schedules.set("s", { ...RARELY, resolver: "pick", overlap });
  await Promise.all([1, 2, 3, 4, 1, 2, 3, 4].map((minutes) => scheduler.deliver(minutesAgo(minutes))));
  await scheduler.h.local.idle();
  const statuses = async () => (await scheduler.firings()).map(({ status }) => status).sort();
  return { ...scheduler, gate, statuses };
}

it("allow: runs all four side by side", async () => {
  const { gate, world, runIds } = await race("allow");
  await gate.reached(4);
  expect(world.calls).toHaveLength(4);
  expect(await runIds()).toHaveLength(4);
});

it("skip: makes one run and one resolver call, and fires again once that run has ended", async () => {
  const { h, gate, world, runIds, statuses, deliver } = await race("skip");
  expect(await statuses()).toEqual(["skipped", "skipped", "skipped", "started"]);
  expect(world.calls).toHaveLength(1);
  const [id, ...others] = await runIds();
  expect(others).toEqual([]);
  gate.open();
  await h.ended(id);
  expect(await deliver(minutesAgo(0))).toMatchObject({ status: "started" });
});

it("buffer-one: keeps one, and resolves it only when its turn comes, also after a restart", async () => {
  const { h, gate, world, statuses, untilFirings } = await race("buffer-one");
  expect(await statuses()).toEqual(["buffered", "skipped", "skipped", "started"]);
  await gate.reached();
  await h.restart();
  expect(world.calls).toHaveLength(1);
  gate.open();
  await untilFirings(2, "started");
  expect(world.calls).toHaveLength(2);
});

it("buffer-all: runs every one, one at a time, past a firing that is skipped", async () => {
  const { h, gate, world, statuses, runIds } = await race("buffer-all");
  expect(await statuses()).toEqual(["buffered", "buffered", "buffered", "started"]);
  world.pick = () => (world.calls.length === 2 ? null : "job");
  for (const count of [1, 2, 3]) {
    await gate.reached(count);
    await h.local.reconcile();
    await h.local.idle();
    expect(await runIds()).toHaveLength(count);
    gate.open();
  }
  expect(await statuses()).toEqual(["skipped", "started", "started", "started"]);
});

it("cancel-other: leaves one run, which starts only after the others have ended", async () => {
  const { h, firings, runIds, json } = await race("cancel-other");
  const settled = async () => (await firings()).every(({ status }) => status === "started" || status === "skipped");
  await h.until(settled);
  await h.untilStatus((await runIds()).at(-1), "running");
  expect(await json("schedule", "fire", "s")).toMatchObject({ status: "started" });
  const runs = await Promise.all((await runIds()).map(h.run));
  expect(runs.length).toBeGreaterThan(2);
  for (const [index, run] of runs.slice(0, -1).entries()) {
    expect(run.status).toBe("cancelled");
    expect(run.endedAt <= runs[index + 1].createdAt).toBe(true);
  }
  await h.untilStatus(runs.at(-1).id, "running");
});

it("drops the buffer of a schedule that is paused", async () => {
  const { schedules, untilFirings, world } = await race("buffer-all");
  await schedules.pause("s");
  expect(await untilFirings(3, "skipped")).toMatchObject(Array(3).fill({ reason: "the schedule is paused" }));
  expect(world.calls).toHaveLength(1);
});
