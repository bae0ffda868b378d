import { expect, it } from "vitest";
import { HOUR } from "../../shared/contract/units.ts";
import { hours, withLocalDelay } from "../../web/format.ts";
import { layGraph, NODE } from "../../web/run/graph-layout.ts";
import { layLane } from "../../web/timeline/layout.ts";
import { totalsOf } from "../../web/timeline/totals.ts";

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
