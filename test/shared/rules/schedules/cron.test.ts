import fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { translateCron } from "../../../../shared/rules/schedules/cron.ts";
import { previewTimes } from "../../../../shared/rules/schedules/rule.ts";
import { readTime, readZone } from "../../../../shared/rules/schedules/zones.ts";
import { CASES } from "./cron-cases.ts";

const NEW_YEAR = Date.parse("2027-01-01T00:00:00Z");
const times = (cron, from = NEW_YEAR, count = 5, timezone?) => previewTimes({ cron, timezone }, from, count).times;

afterEach(() => void vi.unstubAllEnvs());

describe.each(["UTC", "America/Los_Angeles", "Asia/Kathmandu", "Australia/Lord_Howe"])("on a host in %s", (host) => {
  it("previews the times worked out from the calendar", () => {
    vi.stubEnv("TZ", host);
    expect(new Date(NEW_YEAR).getTimezoneOffset() === 0).toBe(host === "UTC");
    for (const { cron, zone, from, expected } of CASES) {
      expect(times(cron, Date.parse(from), expected.length, zone), `${cron} in ${zone}`).toEqual(expected);
    }
  });
});

it("gives any Unix expression the times that a walk over the calendar finds", () => {
  const field = (least, most) =>
    fc.oneof(
      fc.constant({ text: "*", has: () => true }),
      fc
        .uniqueArray(fc.integer({ min: least, max: most }), { minLength: 1, maxLength: 6 })
        .map((values) => ({ text: values.join(","), has: (value) => values.includes(value) })),
      fc
        .tuple(
          fc.integer({ min: least, max: most }),
          fc.integer({ min: least, max: most }),
          fc.integer({ min: 1, max: 5 }),
        )
        .map(([a, b, step]) => [Math.min(a, b), Math.max(a, b), step])
        .map(([a, b, step]) => ({ text: `${a}-${b}/${step}`, has: (n) => n >= a && n <= b && (n - a) % step === 0 })),
    );
  const fields = fc.tuple(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 7));
  const agrees = fc.property(fields, fc.integer({ min: 0, max: 700 }), (parts, offset) => {
    const [minute, hour, day, month, weekday] = parts;
    const from = NEW_YEAR + offset * 86_400_000;
    const expected: string[] = [];
    for (const date = new Date(from); expected.length < 8; date.setUTCDate(date.getUTCDate() + 1)) {
      const byDay = day.has(date.getUTCDate());
      const byWeekday = weekday.has(date.getUTCDay()) || (date.getUTCDay() === 0 && weekday.has(7));
      const either = day.text !== "*" && weekday.text !== "*";
      if (!month.has(date.getUTCMonth() + 1) || !(either ? byDay || byWeekday : byDay && byWeekday)) continue;
      for (let n = 0; n < 1_440; n++) {
        const time = date.getTime() + n * 60_000;
        if (time > from && minute.has(n % 60) && hour.has(Math.floor(n / 60))) {
          expected.push(new Date(time).toISOString().replace(".000", ""));
        }
      }
    }
    expect(times(parts.map(({ text }) => text).join(" "), from, 8)).toEqual(expected.slice(0, 8));
  });
  fc.assert(agrees, { seed: 5, numRuns: 200 });
});

it.each([
  ["0 0 * * 0", ["0 0 ? * 1 *"]],
  ["0 0 * * 7", ["0 0 ? * 1 *"]],
  ["  */15  9-17 * * MON-Friday ", ["0/15 9-17 ? * 2-6 *"]],
  ["0 0 * * */2", ["0 0 ? * 1,3,5,7 *"]],
  ["0 22-1 * jul fri-mon", ["0 0-1,22-23 ? 7 1-2,6-7 *"]],
  ["0 0 13 * 5", ["0 0 13 * ? *", "0 0 ? * 6 *"]],
  ["@Daily", ["0 0 * * ? *"]],
  ["cron(0 9 ? * FRI#2 2027)", ["0 9 ? * 6#2 2027"]],
  ["0 9 * * 5L", ["0 9 ? * 6L *"]],
])("sends %s to EventBridge as %j", (typed, expected) => {
  expect(translateCron(typed)).toEqual(expected);
});

it.each([
  ["61 * * * *", "minute must be from 0 to 59"],
  ["* * * *", "expected 5 fields"],
  ["*/90 * * * *", "use `every`"],
  ["*/0 * * * *", "can step by 1 to 60"],
  ["0 0 * * funday", "day of the week"],
  ["0 0 ? * 0 *", "from 1 to 7"],
  ["0 12 * * * *", "? in just one day field"],
  ["0 0 */2 * 1", "EventBridge cannot express"],
  ["0 0 1,L * ? *", "must stand alone"],
  ["0 0 ? * 2#1,3#2 *", "must stand alone"],
  ["@reboot", "use one of @hourly"],
  ["0 0 30 2 *", "can never fire"],
  ["0 0 1 1 ? 2020", "can never fire"],
])("refuses %s and says why", (cron, why) => {
  expect(() => times(cron)).toThrow(why);
});

it("refuses a rule whose every time is skipped by daylight saving", () => {
  expect(() => times("30 2 ? 3 1#2 *", NEW_YEAR, 1, "America/New_York")).toThrow("can never fire");
});

it("says a rule in words", () => {
  const words = (cron, timezone?) => previewTimes({ cron, timezone }, NEW_YEAR, 1).description;
  expect(words("30 2 * * 1-5", "Europe/Paris")).toBe("At 02:30, Monday through Friday (Europe/Paris)");
  expect(words("0 0 13 * 5")).toBe("At 00:00, on day 13 of the month; and at 00:00, only on Friday (UTC)");
});

it("keeps an interval within its start and end, both included", () => {
  const timing = { every: 86_400, start: "2027-03-27 12:00", end: "2027-03-29 13:00", timezone: "Europe/Paris" };
  expect(previewTimes(timing, NEW_YEAR, 9).times).toEqual([
    "2027-03-27T11:00:00Z",
    "2027-03-28T11:00:00Z",
    "2027-03-29T11:00:00Z",
  ]);
});

it("reads a time however it is spelt, and refuses one that is ambiguous or does not exist", () => {
  const read = (typed) => readTime("at", typed, "Europe/Paris");
  const spellings = ["2027-01-03T12:15:00Z", " 2027-01-03 13:15 ", "2027/1/3 1:15 PM", "2027-01-03t07:15:00.250-05:00"];
  for (const typed of [...spellings, "2027-01-03 12:15 UTC"]) expect(read(typed)).toBe(Date.UTC(2027, 0, 3, 12, 15));
  expect(() => read("03/01/2027")).toThrow("year first");
  expect(() => read("2027-02-30")).toThrow("not on the calendar");
  expect(() => read("2027-03-28 02:30")).toThrow("does not exist in Europe/Paris");
});

it("reads a zone in any letter case, and suggests one for a city", () => {
  expect(["america/new_york", "utc", "Asia/Kolkata"].map(readZone)).toEqual([
    "America/New_York",
    "UTC",
    "Asia/Kolkata",
  ]);
  expect(() => readZone("paris")).toThrow('Did you mean "Europe/Paris"?');
  expect(() => readZone("IST")).toThrow("expected an IANA zone");
});
