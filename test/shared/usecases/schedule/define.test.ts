import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scheduleOperations } from "../../../../functions/api/schedule-operations.ts";
import { SYSTEM } from "../../../../shared/rules/people/principal.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { first, intercepting } from "../../../support/faults.ts";
import { RARELY, useSchedules } from "../../../support/schedules.ts";

async function withJob() {
  const scheduler = await useSchedules();
  await scheduler.tasks.add("job", { command: ["true"] });
  const folder = join(scheduler.h.home, "timers");
  const timers = () => readdirSync(folder).map((file) => JSON.parse(readFileSync(join(folder, file), "utf8")));
  return { ...scheduler, timers };
}

it("fires from its timer, once for a one-time schedule", async () => {
  const { world, schedules, untilFirings, timers, h } = await withJob();
  const at = new Date(Math.ceil(Date.now() / 1_000) * 1_000 + 60_000).toISOString().replace(".000", "");
  await schedules.set("s", { at, task: "job" });
  world.skew = 62_000;
  await schedules.set("other", { on: "ping", task: "job" });
  expect(await untilFirings(1, "started")).toMatchObject([{ scheduledTime: at, source: "timer" }]);
  await h.until(() => timers().length === 0);
});

it("fires nothing on creation, edit or resume, keeps an interval's beat, and fires once for `now`", async () => {
  const { h, world, schedules, firings, runIds } = await withJob();
  const before = Date.now();
  const { nextTimes } = await schedules.set("s", { every: "1h", task: "job" });
  expect(Date.parse(nextTimes[0]) - before).toBeGreaterThan(3_599_000);
  world.skew = 60_000;
  expect(await schedules.set("s", { every: "60m", task: "job", priority: 1, now: true })).toMatchObject({
    outcome: "updated",
    nextTimes,
  });
  await schedules.pause("s");
  world.skew += 3_600_000;
  expect((await schedules.resume("s")).nextTimes[0]).toBe(nextTimes[1]);
  for (const priority of [1, 1, 2]) await schedules.set("eager", { ...RARELY, task: "job", now: true, priority });
  await h.local.reconcile();
  await h.local.idle();
  expect(await firings()).toEqual([]);
  expect(await runIds()).toHaveLength(1);
});

it("brings the timers into line with the table after a crash between the two", async () => {
  const { h, world, schedules, timers, firings } = await withJob();
  const withSchedulerDown = async (change) => {
    const before = timers();
    world.fails = (operation) => operation.endsWith("Schedule");
    await change();
    await h.local.idle();
    expect(timers()).toEqual(before);
    world.fails = () => false;
    return before;
  };
  const expressions = async () => {
    await h.local.reconcile();
    return timers().flatMap(({ rule }) => rule.expressions);
  };
  await withSchedulerDown(() => schedules.set("s", { cron: "0 0 13 * 5", task: "job" }));
  expect(await expressions()).toEqual(["0 0 13 * ? *", "0 0 ? * 6 *"]);

  const [stale] = await withSchedulerDown(() => schedules.set("s", { cron: "@yearly", task: "job" }));
  await h.handlers.resolver({ ...JSON.parse(stale.input), scheduledTime: "2198-01-13T00:00:00Z" });
  expect(await firings()).toEqual([]);
  expect(await expressions()).toEqual(["0 0 1 1 ? *"]);

  await withSchedulerDown(() => schedules.remove("s"));
  expect(await expressions()).toEqual([]);
});

it("ends with the timer of whichever racing edit was stored last", async () => {
  const { schedules, timers } = await withJob();
  await Promise.all([1, 2, 3, 4].map((hour) => schedules.set("s", { cron: `0 ${hour} 1 1 ? 2199`, task: "job" })));
  expect(timers().map(({ rule }) => rule.expressions)).toEqual([[(await schedules.get("s")).definition.cron]]);
});

it("keeps the old definition when Scheduler refuses the new one", async () => {
  const { world, schedules } = await withJob();
  await schedules.set("s", { ...RARELY, task: "job" });
  const refusal = Object.assign(new Error("no"), { name: "ValidationException" });
  world.fails = (_, input) => input.ScheduleExpression?.startsWith("rate") && refusal;
  await expect(schedules.set("s", { every: "1h", task: "job" })).rejects.toThrow("Scheduler refused schedule s: no");
  expect((await schedules.get("s")).definition).toEqual({ ...RARELY, task: "job" });
});

it("refuses a bad schedule with its cause, and stores nothing", async () => {
  const { cli, schedules, timers } = await withJob();
  const faults = [
    ["--task job", "one of cron, every, at, on; it has none"],
    ["--every 1h --cron @daily --task job", "it has cron and every"],
    ["--every 1h", "says what to run"],
    ["--every 1h --task job --latest-tag a", "it has task and latestProject/latestTag"],
    ["--cron nonsense --task job", "invalid cron"],
    ["--every 0 --task job", "--every 0"],
    ["--at 2020-01-01 --task job", "in the past"],
    ["--cron @daily --end 2020-01-01 --task job", "in the past"],
    ["--cron @daily --timezone Mars/Base --task job", "IANA zone"],
    ["--every 1h --task jbo", 'Did you mean "job"?'],
    ["--every 1h --resolver nope", "Known resolvers: pick"],
    ["--every 1h --resolver pick --group nope", 'unknown group "nope"'],
    ["--every 1h --task job --overlap never", "buffer-one"],
    ["--every 1h --task job --param a={{event.id}}", "a schedule with `on`"],
    ["--on run.faild --task job", 'Did you mean "run.failed"?'],
    ["--on ping --on-tag a --task job", "only task and run events"],
    ['--on {"source":["aws.s3"]} --task job', "CDK construct"],
  ];
  for (const [flags, why] of faults) {
    const result = await cli("schedule", "add", "s", ...flags.split(" "));
    expect(result, flags).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(why) });
  }
  expect([await schedules.list(), timers()]).toEqual([[], []]);
});

it("adds, fires, shows, lists and removes a schedule from the command line", async () => {
  const { cli, json, h } = await withJob();
  const cron = "0 2 1 1 ? 2199";
  const added = await cli("schedule", "add", "s", "--cron", cron, "--timezone", "asia/tokyo", "--task", "job");
  expect(added.stdout).toMatch(/^Created s\. At 02:00.*\(Asia\/Tokyo\)\. Next: \d{4}-12-31T17:00:00Z/);
  const fired = await json("schedule", "fire", "s");
  await h.ended(fired.runId);
  expect((await json("schedule", "show", "s")).firings).toEqual([{ ...fired, runStatus: "succeeded" }]);
  expect((await cli("schedule", "show", "s")).stdout).toMatch(/manual +started +t-1 +1 succeeded/);
  expect((await cli("schedule", "list")).stdout).toMatch(/^s +At 02:00/m);
  await cli("task", "archive", "job");
  expect(await cli("schedule", "fire", "s")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("is archived"),
  });
  await cli("schedule", "remove", "s");
  expect(await cli("schedule", "fire", "s")).toMatchObject({ status: 2 });
  const preview = await json("schedule", "preview", "15 12 * * 0", "--from", "2027-01-01", "--count", "1");
  expect(preview.times).toEqual(["2027-01-03T12:15:00Z"]);
});

it("refuses a pause that came just before its schedule was created, and does not call it done", async () => {
  const { h, schedules } = await withJob();
  const getItem = first(1, async (input, call) => {
    const nothing = await call(input);
    await schedules.set("s", { ...RARELY, task: "job" });
    return nothing;
  });
  const context = foreground(intercepting({ "dynamo.getItem": getItem })(h.services));
  const pause = scheduleOperations.pauseSchedule(context, { principal: SYSTEM, params: { name: "s" } } as any);
  await expect(pause).rejects.toThrow("unknown schedule");
});
