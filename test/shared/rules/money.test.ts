import { expect, it } from "vitest";
import { accrued, balancesOf, EMPTY_BOOKS, entered, readingOf } from "../../../shared/rules/money/books.ts";
import { periodAround } from "../../../shared/rules/money/budget.ts";
import { sumByDay } from "../../../shared/rules/money/charge.ts";
import { DEFAULT_POLICY } from "../../../shared/rules/money/policy.ts";
import { ratesOf } from "../../../shared/rules/money/rates.ts";
import { effectiveSpec } from "../../../shared/rules/spec/effective.ts";
import { place } from "../../../shared/rules/spec/placement.ts";

const at = (time) => Date.parse(`${time}Z`);
const chargeOf = (from, to, gpus = 2) => ({
  ...{ id: from, day: from.slice(0, 10), user: "ann", isNamed: true, group: "default" },
  stints: [{ from: at(from), to: at(to), gpus, usdPerHour: 3 }],
});

it.each([
  ["day", "2027-01-03T23:59", "2027-01-03", "2027-01-04"],
  ["week", "2027-01-03T23:59", "2026-12-28", "2027-01-04"],
  ["week", "2027-01-04T00:00", "2027-01-04", "2027-01-11"],
  ["month", "2026-12-31T23:59", "2026-12-01", "2027-01-01"],
])("puts the %s around %s from %s to %s", (per, time, start, end) => {
  expect(periodAround(per, at(time))).toEqual({ start: Date.parse(start), end: Date.parse(end) });
});

it("splits a job at midnight", () => {
  expect(sumByDay([chargeOf("2027-01-31T23:00", "2027-02-02T02:00")])).toMatchObject([
    { day: "2027-01-31", gpuHours: 2, usd: 3 },
    { day: "2027-02-01", gpuHours: 48, usd: 72 },
    { day: "2027-02-02", gpuHours: 4, usd: 6 },
  ]);
});

it("counts a job once when it is accrued and then billed, and only its part in the period", () => {
  const policy = { ...DEFAULT_POLICY, budgets: { lab: { gpuHours: 100, per: "month", user: "Ann" } } };
  const usedIn = (books, time) => balancesOf(entered(books, [], policy, at(time)), policy, at(time))[0].used;
  const accrue = (books, time) => accrued(books, [chargeOf("2027-01-31T20:00", time)], [], policy, at(time));
  const january = accrue(EMPTY_BOOKS, "2027-01-31T23:00");
  expect([usedIn(january, "2027-01-31T23:30"), usedIn(january, "2027-02-01T00:00")]).toEqual([6, 0]);
  const ended = [chargeOf("2027-01-31T20:00", "2027-02-01T03:00")];
  for (const books of [january, accrue(january, "2027-02-01T02:00")])
    expect(usedIn(entered(books, ended, policy, at("2027-02-01T03:00")), "2027-02-01T04:00")).toBe(6);
});

it("halves a user's GPU time in a half-life, and counts a job without GPUs as a tenth of one", () => {
  const secondsAt = (time, gpus) =>
    readingOf(
      entered(EMPTY_BOOKS, [chargeOf("2027-01-01T00:00:00", "2027-01-01T00:00:10", gpus)], DEFAULT_POLICY, at(time))
        .turns.ann,
    );
  expect(secondsAt("2027-01-01T00:00:10", 2)).toBeCloseTo(20, 2);
  expect(secondsAt("2027-01-02T00:00:10", 2)).toBeCloseTo(10, 2);
  expect(secondsAt("2027-01-01T00:00:10", 0)).toBeCloseTo(1, 2);
});

it.each([
  ["a whole host", { gpus: 2 }, {}, { gpus: 2, usdPerHour: 5 }],
  ["each node's host", { gpus: 1, nodes: 3 }, { default: 9 }, { gpus: 3, usdPerHour: 3 }],
  ["Spot at its ceiling", { gpus: 1, spot: true }, {}, { gpus: 1, usdPerHour: 0.6 }],
  ["the price that was set for the type", { gpus: 2 }, { L4: 0.5, l40s: 7 }, { gpus: 2, usdPerHour: 1 }],
])("on AWS charges %s", (_, given, gpuPrices, expected) => {
  const hosts = [
    [1, 4, 16_000, 1],
    [4, 48, 190_000, 5],
  ];
  const classes = [
    { name: "small", gpuType: "L4", gpuMemory: 24_000, hosts, disk: 1, queue: "q", spotQueue: "s", spotCeiling: 60 },
  ];
  const spec = effectiveSpec(given, {});
  const request = { launch: { worker: { spec } }, placement: place(classes, spec, given.spot ?? false) };
  expect(ratesOf(request, { classes, gpuPrices })).toEqual([{ ...expected, gpuType: "L4" }]);
});
