import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createTimers } from "../../local/schedules/timers.ts";
import { setTimers } from "../../shared/ports/timers.ts";
import { readRule } from "../../shared/rules/schedules/rule.ts";
import { CASES } from "../shared/rules/schedules/cron-cases.ts";
import { recordingLog, temporaryFolder } from "../support/jobs.ts";

const settings = { resolverArn: "resolver", schedulerRoleArn: "role", scheduleGroup: "group", deadLetterArn: "queue" };
const turn = () => new Promise(setImmediate);

/** Timers on a clock that moves only when it is set, armed as the handlers arm them. */
function onFakeClock(from: string, home = temporaryFolder()) {
  let now = Date.parse(from);
  let wake = () => {};
  const clock = {
    now: () => now,
    sleep: () =>
      new Promise<void>((resolve) => {
        wake = resolve;
      }),
  };
  const fired: string[] = [];
  const { log, lines } = recordingLog();
  const scheduler = createTimers({
    home,
    clock,
    log,
    deliver: async (event: any) => void fired.push(event.scheduledTime),
  });
  onTestFinished(scheduler.close);
  scheduler.start();
  return {
    home,
    fired,
    lines,
    scheduler,
    arm: (timing) =>
      setTimers({ settings, scheduler, clock } as any, "s", { name: "s", rule: readRule(timing, now) } as any),
    async set(time: string, offset = 0) {
      now = Date.parse(time) + offset;
      wake();
      await turn();
    },
  };
}

it.each(CASES)("fires $cron in $zone at exactly the previewed times", async ({ cron, zone, from, expected }) => {
  const { arm, set, fired } = onFakeClock(from);
  await arm({ cron, timezone: zone });
  for (const [index, time] of expected.entries()) {
    await set(time, -1);
    expect(fired).toEqual(expected.slice(0, index));
    await set(time);
    expect(fired).toEqual(expected.slice(0, index + 1));
  }
});

it("fires only the latest time after a jump, and none twice when the clock runs backwards", async () => {
  const { arm, set, fired } = onFakeClock("2027-01-01T00:30:00Z");
  await arm({ cron: "@hourly" });
  for (const time of ["01:00", "00:40", "01:10", "04:30", "01:30", "02:00", "03:00", "04:00", "05:00"]) {
    await set(`2027-01-01T${time}:00Z`);
  }
  expect(fired.map((time) => time.slice(11, 16))).toEqual(["01:00", "04:00", "02:00", "03:00", "05:00"]);
});

it.each([
  [{ cron: "* * * * *" }, "2037-06-14T10:20:00Z"],
  [{ cron: "0 0 13 * 5" }, "2037-06-13T00:00:00Z"],
  [{ every: 1 }, "2037-06-14T10:20:30Z"],
  [{ at: "2030-01-01" }, "2030-01-01T00:00:00Z"],
])("fires %j once after ten years of downtime", async (timing, latest) => {
  const before = onFakeClock("2027-01-01T00:00:00Z");
  await before.arm(timing);
  await before.scheduler.close();
  const after = onFakeClock("2037-06-14T10:20:30Z", before.home);
  await turn();
  await after.scheduler.close();
  const again = onFakeClock("2037-06-14T10:20:30Z", before.home);
  await turn();
  expect([before.fired, after.fired, again.fired]).toEqual([[], [latest], []]);
});

it("first fires an interval after one interval, and last at its end", async () => {
  const { arm, set, fired, home } = onFakeClock("2027-01-01T00:00:00Z");
  await arm({ every: 600, end: "2027-01-01 00:20" });
  for (let minute = 0; minute <= 40; minute += 5) await set("2027-01-01T00:00:00Z", minute * 60_000);
  expect(fired).toEqual(["2027-01-01T00:10:00Z", "2027-01-01T00:20:00Z"]);
  expect(readdirSync(join(home, "timers"))).toEqual([]);
});

it("refuses what Scheduler refuses", async () => {
  const { scheduler } = onFakeClock("2027-01-01T00:00:00Z");
  const request: any = {
    Name: "a",
    ScheduleExpression: "rate(1 minute)",
    FlexibleTimeWindow: { Mode: "OFF" },
    Target: { Arn: "resolver", RoleArn: "role" },
  };
  const expressions = ["cron(0 0 * * *)", "cron(0 0 30 2 ? *)", "at(2028-01-01T00:00:00Z)", "rate(0 minutes)"];
  const faults = [
    { Name: "a b" },
    { StartDate: new Date(0) },
    ...expressions.map((each) => ({ ScheduleExpression: each })),
  ];
  for (const fault of faults) {
    await expect(scheduler.createSchedule({ ...request, ...fault })).rejects.toHaveProperty(
      "name",
      "ValidationException",
    );
  }
  await expect(scheduler.updateSchedule(request)).rejects.toHaveProperty("name", "ResourceNotFoundException");
  await scheduler.createSchedule(request);
  await expect(scheduler.createSchedule(request)).rejects.toHaveProperty("name", "ConflictException");
});

it("names a damaged timer's file and keeps the others, but does not start on a newer format", async () => {
  const before = onFakeClock("2027-01-01T00:00:00Z");
  await before.arm({ cron: "@daily" });
  writeFileSync(join(before.home, "timers", "other.json"), "{");
  const after = onFakeClock("2027-01-02T00:00:00Z", before.home);
  expect(after.fired).toEqual(["2027-01-02T00:00:00Z"]);
  expect(after.lines[0].message).toContain("other.json is damaged");
  writeFileSync(join(before.home, "timers", "other.json"), '{"format":2}');
  expect(() => onFakeClock("2027-01-02T00:00:00Z", before.home)).toThrow("has format 2");
});
