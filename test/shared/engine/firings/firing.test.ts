import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { expireFirings } from "../../../../shared/engine/firings/expire.ts";
import { background } from "../../../../shared/usecases/wiring.ts";
import { intercepting, stalling } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { minutesAgo, RARELY, useSchedules } from "../../../support/schedules.ts";

it("calls a slow resolver once and makes one run for twelve racing deliveries", async () => {
  const { h, world, tasks, schedules, deliver, runIds, firings } = await useSchedules();
  const task = await tasks.add("job", { command: ["true"] });
  await schedules.set("s", { ...RARELY, resolver: "pick" });
  world.pick = () => sleep(150, task.id);
  const time = minutesAgo(1);
  await Promise.all(Array.from({ length: 12 }, () => deliver(time)));
  const [runId] = await runIds();
  expect(await deliver(time)).toMatchObject({ status: "started", taskId: task.id, runId });
  expect(world.calls).toEqual([{ id: `s@${time}`, schedule: "s", scheduledTime: time }]);
  expect(await runIds()).toHaveLength(1);
  expect(await firings()).toHaveLength(1);
  expect((await schedules.get("s")).counts).toEqual({ started: 1, skipped: 0, failed: 0 });
  expect(await h.ended(runId)).toMatchObject({ status: "succeeded", schedule: "s", scheduledTime: time });
});

it("cancels the run that one worker makes just after another has failed its firing", async () => {
  const stall = stalling(({ Item }) => Item.pk.S.startsWith("runs@"));
  const h = await useLocal({ wrap: intercepting({ "dynamo.putItem": stall.intercept }) });
  const resize = (size) => h.call("setLimit", { params: { name: "licence" }, body: { size } });
  await resize(2);
  await h.client.tasks.add("job", { command: ["true"], limits: { licence: 2 } });
  await h.client.schedules.set("s", { ...RARELY, task: "job" });
  const deliver = () => h.handlers.resolver({ schedule: "s", scheduledTime: minutesAgo(1) });
  const stalled = deliver();
  await stall.reached;
  await resize(1);
  expect(await deliver()).toMatchObject({ status: "failed" });
  stall.resume();
  await stalled;
  expect(await h.run("1")).toMatchObject({ status: "cancelled", schedule: "s" });
});

it("lays the schedule over the task, and the resolver's answer over both", async () => {
  const { h, world, tasks, schedules, groups, cli } = await useSchedules();
  await groups.set("night", {});
  const command = [
    "sh",
    "-c",
    'echo "$@" $A $SLOTWISE_GROUP $SLOTWISE_SCHEDULED_TIME',
    "-",
    "{{param.a}}{{param.b}}{{param.c}}",
  ];
  await tasks.add("job", { command, params: { a: "t", b: "t" }, env: { A: "task" } });
  await schedules.set("s", { ...RARELY, resolver: "pick", group: "night", params: { b: "s", c: "s" } });
  world.pick = () => ({ task: "job", params: { c: "r" }, env: { A: "resolver" } });
  const { runId } = await schedules.fire("s", { at: minutesAgo(1) });
  await h.ended(runId);
  expect((await cli("logs", runId)).stdout).toBe(`tsr resolver night ${minutesAgo(1)}\n`);
});

it("picks the newest unarchived task with the project and all the tags, at firing time", async () => {
  const { world, tasks, schedules } = await useSchedules();
  await schedules.set("s", { ...RARELY, latestProject: "p", latestTag: ["a", "b"] });
  expect(await schedules.fire("s")).toMatchObject({ status: "failed", reason: expect.stringContaining('the tag "b"') });
  expect(world.notifications).toEqual(["Schedule s could not start a run"]);
  const add = (project, tags) => tasks.add("job", { command: ["true"], project, tags });
  const wanted = await add("p", ["a", "b", "c"]);
  await tasks.archive((await add("p", ["a", "b"])).id);
  for (let count = 0; count < 3; count++) await Promise.all([add("p", ["a"]), add("q", ["a", "b"])]);
  expect(await schedules.fire("s")).toMatchObject({ status: "started", taskId: wanted.id });
});

it("skips on null, fails on an answer it cannot use, and makes no run", async () => {
  const { world, schedules, runIds } = await useSchedules();
  await schedules.set("s", { ...RARELY, resolver: "pick" });
  const answers = [
    [null, "skipped", "returned null"],
    ["t-99", "failed", 'unknown task "t-99"'],
    [{ tsak: "job" }, "failed", 'Did you mean "task"?'],
    [{ task: "job", env: { SLOTWISE_SLOT: "1" } }, "failed", "reserved"],
    [7, "failed", "not a task id"],
  ];
  for (const [answer, status, why] of answers) {
    world.pick = () => answer;
    expect(await schedules.fire("s")).toMatchObject({ status, runId: null, reason: expect.stringContaining(why) });
  }
  expect(await runIds()).toEqual([]);
});

it("invokes again only when Lambda turned the call away", async () => {
  const { world, tasks, schedules, deliver } = await useSchedules();
  await tasks.add("job", { command: ["true"] });
  await schedules.set("s", { ...RARELY, resolver: "pick" });
  const faults = ["TooManyRequestsException", undefined, "TimeoutError"].map(
    (name) => name && Object.assign(new Error(name), { name }),
  );
  world.fails = (_, input) => input.FunctionName === "pick" && faults.shift();
  expect(await deliver(minutesAgo(2))).toMatchObject({ status: "started" });
  expect(await deliver(minutesAgo(1))).toMatchObject({ status: "failed" });
  expect(world.calls).toHaveLength(1);
});

it("ends a firing with at most one call and one run, whichever write its Lambda dies at", async () => {
  const { h, world, tasks, schedules, deliver, runIds, firings } = await useSchedules();
  await tasks.add("job", { command: ["true"], hold: true });
  await schedules.set("s", { ...RARELY, resolver: "pick" });
  let crashes = 0;
  for (let survived = false; !survived; crashes++) {
    let writes = 0;
    world.fails = (operation) => (/^(put|update|delete)Item$/.test(operation) ? ++writes : writes) > crashes;
    survived = await deliver(minutesAgo(crashes)).then(
      () => writes <= crashes,
      () => false,
    );
    world.fails = () => false;
    await h.local.idle();
  }
  world.skew = 120_000;
  await h.local.reconcile();
  await h.local.idle();
  const lost = (await firings()).filter(({ status }) => status !== "started");
  expect(lost).toMatchObject([{ status: "failed", reason: expect.stringContaining("not called again") }]);
  for (let again = 0; again < crashes; again++) await deliver(minutesAgo(again));
  expect(world.calls.map(({ id }) => id).sort()).toEqual((await firings()).map(({ id }) => id));
  expect(await runIds()).toHaveLength(crashes - 1);
  expect((await schedules.get("s")).counts).toEqual({ started: crashes - 1, skipped: 0, failed: 1 });
});

it("skips what is late, paused or outside the dates without asking the resolver", async () => {
  const { world, schedules, deliver } = await useSchedules();
  await schedules.set("s", { ...RARELY, resolver: "pick", catchUp: "10m", start: minutesAgo(30) });
  expect((await deliver(minutesAgo(40))).reason).toContain("outside the schedule's start and end");
  expect((await deliver(minutesAgo(20))).reason).toContain("past the catch-up window of 10m");
  await schedules.pause("s");
  expect(await deliver(minutesAgo(1))).toMatchObject({ status: "skipped", reason: "the schedule is paused" });
  expect(world.calls).toEqual([]);
});

it("pauses after N failures in a row, of runs or of firings, and counts afresh after a success or a resume", async () => {
  const { h, world, tasks, schedules } = await useSchedules();
  await tasks.add("good", { command: ["true"] });
  await tasks.add("bad", { command: ["false"] });
  await schedules.set("s", { ...RARELY, resolver: "pick", pauseAfterFailures: 2 });
  for (const [task, failures] of [
    ["bad", 1],
    ["good", 0],
    ["missing", 1],
    ["bad", 2],
  ]) {
    expect((await schedules.get("s")).paused).toBe(false);
    world.pick = () => task;
    await schedules.fire("s");
    await h.until(async () => (await schedules.get("s")).failuresInARow === failures);
  }
  await h.until(() => world.notifications.includes("Schedule s is paused"));
  expect(await schedules.get("s")).toMatchObject({ paused: true, pauseReason: "2 failures in a row", nextTimes: [] });
  await schedules.resume("s");
  expect(await schedules.get("s")).toMatchObject({ paused: false, failuresInARow: 0 });
});

it("does not fire again for a time or event whose firing has expired, nor after the schedule is made again", async () => {
  const { h, world, schedules, events, deliver, firings } = await useSchedules();
  const definition = { on: "ping", resolver: "pick" };
  await schedules.set("s", definition);
  world.pick = () => null;
  const deliverBoth = async () => {
    await deliver(minutesAgo(5));
    await events.post({ type: "ping", id: "1" });
    await h.local.idle();
  };
  await deliverBoth();
  await schedules.remove("s");
  await schedules.set("s", definition);
  await deliverBoth();
  await expireFirings(background(h.services, 10_000), Date.now() + 1);
  expect(await firings()).toEqual([]);
  await deliverBoth();
  expect((await firings()).map(({ reason }) => reason)).toEqual(
    Array(2).fill(expect.stringContaining("past retention")),
  );
  expect(world.calls).toHaveLength(2);
});

it("does not let a backfill revive a time whose firing has expired", async () => {
  const { h, world, schedules, deliver, firings, json } = await useSchedules();
  await schedules.set("s", { cron: "@yearly", resolver: "pick" });
  world.pick = () => null;
  const backfill = () => json("schedule", "backfill", "s", "--from", "2024-01-01", "--to", "2024-01-01");
  await backfill();
  await h.local.idle();
  await expireFirings(background(h.services, 10_000), Date.now() + 1);
  expect((await deliver("2024-01-01T00:00:00Z")).reason).toContain("catch-up");
  await backfill();
  expect(await firings()).toMatchObject([{ reason: expect.stringContaining("past retention") }]);
  expect(world.calls).toHaveLength(1);
});

it("ignores a late word about a firing that has expired", async () => {
  const { h, world, schedules, deliver } = await useSchedules();
  await schedules.set("s", { ...RARELY, resolver: "pick" });
  world.pick = () => null;
  const { id } = await deliver(minutesAgo(5));
  await expireFirings(background(h.services, 10_000), Date.now() + 1);
  expect(await h.handlers.resolver({ firing: id })).toBeNull();
});
