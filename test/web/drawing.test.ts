import { expect, it } from "vitest";
import { HOUR } from "../../shared/contract/units.ts";
import { dollars, hours, withLocalDelay } from "../../web/format.ts";
import { layGraph, NODE } from "../../web/run/graph-layout.ts";
import { layLane } from "../../web/timeline/layout.ts";
import { totalsOf } from "../../web/timeline/totals.ts";
import { periodsAt, queryOf } from "../../web/usage/periods.ts";
import { breakDown } from "../../web/usage/series.ts";

const span = (from, to, more = {}): any => ({ from, started: from, to, slots: [0], status: "succeeded", ...more });

it("shows a slot's idle gaps, and cuts spans at the window", () => {
  const lane = layLane([span(-50, 20), span(50, 60), span(90, undefined)], { from: 0, now: 100, width: 1_000 });
  expect(lane.gaps).toEqual([
    { from: 20, to: 50 },
    { from: 60, to: 90 },
  ]);
  expect(lane.held).toBeCloseTo(0.4);
});

it("draws 10,000 short runs as a few bars, without hiding a failure", () => {
  const spans = Array.from({ length: 10_000 }, (_, at) => span(at, at + 1, at === 5_003 ? { status: "failed" } : {}));
  const { bars } = layLane(spans, { from: 0, now: 10_000, width: 1_000 });
  expect(bars.length).toBeLessThanOrEqual(201);
  expect(bars.reduce((sum, { count }) => sum + count, 0)).toBe(10_000);
  expect(bars.filter((bar) => bar.span.status === "failed")).toHaveLength(1);
});

it("writes zero hours only for none", () => {
  expect([0, 1e-6, 5 / 3_600, 0.25, 12.34].map(hours)).toEqual(["0", "<0.0001", "0.0014", "0.25", "12.3"]);
});

it("writes zero dollars only for none", () => {
  expect([0, 0.004, 0.005, 1_234.5].map(dollars)).toEqual(["$0.00", "<$0.01", "$0.01", "$1,234.50"]);
});

it("gives a budget's reset in the reader's zone", () => {
  expect(withLocalDelay("is spent; that holds until 2031-04-01T00:00:00.000Z, or until")).toMatch(
    /2031, \d\d:\d\d:00, or/,
  );
});

it("puts the smallest of many users in one series, and loses none of their hours", () => {
  const users = [null, "null", "__proto__", ...Array.from({ length: 197 }, (_, at) => `u${at}`)];
  const rows = users.map((user, at) => ({
    user,
    day: at % 2 ? "2028-03-01" : "2028-02-28",
    gpuHours: 200 - at,
    usd: 0,
  }));
  const { days, totals, series } = breakDown({ since: "2028-02-28", until: "2028-03-01", rows }, "user", "gpuHours");
  expect(days).toEqual(["2028-02-28", "2028-02-29", "2028-03-01"]);
  expect(totals.map(({ name }) => name)).toEqual(users);
  expect(series.map((each) => each.totals.length)).toEqual([1, 1, 1, 1, 1, 1, 1, 193]);
  expect(series[1].amounts).toEqual([0, 0, 199]);
  expect(days.map((_, day) => series.reduce((sum, { amounts }) => sum + amounts[day], 0))).toEqual([10_100, 0, 10_000]);
});

it("counts periods back in UTC, also from a month's last day", () => {
  const now = Date.parse("2027-03-31T23:30Z");
  expect(queryOf("7d", now)).toEqual({ since: "2027-03-25" });
  const months = periodsAt(now, "").map(([period]) => period);
  expect(months.slice(4, 7)).toEqual(["2027-02", "2027-01", "2026-12"]);
});

it("leaves a time in a job's own words as it is", () => {
  const why = 'failed, after printing "down until 2026-01-02T03:04:05Z"';
  expect(withLocalDelay(why)).toBe(why);
});

it("counts GPU hours from a job's start and within the window", () => {
  const spans = [
    span(-HOUR, HOUR, { gpus: 2 }),
    span(HOUR, 3 * HOUR, { gpus: 4, started: 2 * HOUR, status: "failed", slots: [0, 1] }),
    span(3 * HOUR, undefined, { gpus: 8, started: undefined, status: "starting" }),
  ];
  expect(totalsOf(spans, 0, 4 * HOUR)).toEqual({ gpuHours: 6, lostGpuHours: 4, slotHours: 6, attempts: 3 });
});

it("puts a step after its parents, and leads a long edge around the steps between", () => {
  const { nodes, edges } = layGraph([
    { id: "a", after: [] },
    { id: "b", after: ["a"] },
    { id: "c", after: ["a", "b", "outside"] },
  ]);
  expect(nodes.map(({ x, y }) => [Math.floor(x / NODE.width), y])).toEqual([
    [0, 0],
    [1, 0],
    [2, 0],
  ]);
  const passesAt = /,(\d+)h/.exec(edges.find(({ key }) => key === "a c")?.path ?? "")?.[1];
  expect(Number(passesAt)).toBeGreaterThan(NODE.height);
});
