import { expect, it } from "vitest";
import { cliText } from "../support/cli.ts";
import { minutesAgo, RARELY, useSchedules } from "../support/schedules.ts";

it("names the run that a firing was skipped for, shows a sweep as running, and says when it is cleaned", async () => {
  const { h, tasks, schedules, deliver, firings } = await useSchedules();
  const gate = h.gate();
  await tasks.add("job", { command: gate.command, count: 1 });
  await schedules.set("s", { ...RARELY, task: "job", overlap: "buffer-one" });
  await deliver(minutesAgo(4));
  await deliver(minutesAgo(3));
  const waits = `overlap is buffer-one, and the firing for ${minutesAgo(3)} is already waiting`;
  expect(await deliver(minutesAgo(2))).toMatchObject({ reason: waits });
  await schedules.set("s", { ...RARELY, task: "job", overlap: "skip" });
  expect(await deliver(minutesAgo(1))).toMatchObject({ reason: "overlap is skip, and run 1 has not ended" });
  await h.untilStatus("1", "running");
  expect((await firings())[0].runStatus).toBe("running");

  await schedules.pause("s");
  gate.open();
  await h.ended("1");
  await h.local.idle();
  await h.call("changeRuns", { body: { action: "clean", ids: ["1"] } });
  expect(await cliText(["schedule", "show", "s"], h)).toMatch(/started +t-1 +1 cleaned/);
});

it("calls a schedule spent once its time or its end has passed", async () => {
  const { h, world, tasks, schedules } = await useSchedules();
  await tasks.add("job", { command: ["true"] });
  const tomorrow = minutesAgo(-24 * 60);
  await schedules.set("once", { at: tomorrow, task: "job" });
  await schedules.set("until", { on: { event: "data.ready" }, end: tomorrow, task: "job" });
  await schedules.set("yearly", { ...RARELY, task: "job" });
  const spent = async () => (await h.call("listSchedules", {})).schedules.map((each) => each.spent);
  expect(await spent()).toEqual([false, false, false]);
  world.skew = 2 * 86_400_000;
  expect(await spent()).toEqual([true, true, false]);
  expect(await cliText(["schedule", "list"], h)).toMatch(/^once .* spent$/m);
  expect(await cliText(["schedule", "show", "once"], h)).toMatch(/next +none: it is spent/);
});
