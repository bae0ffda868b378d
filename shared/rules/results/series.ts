import { bounds } from "../../contract/bounds.ts";
import type { Report } from "./report-line.ts";
import { isMetric } from "./value.ts";

/** A value of null was not finite. */
export type Point = [step: number, value: number | null, attempt: number];

/** One metric of one run. Once it is thinned, it keeps the last point of each stretch of `stride` steps. */
export interface Series {
  /** The attempt at which the run's results began. */
  since: number;
  stride?: number;
  /** The latest place in the log that it has taken. One place for each point would make it five times the size. */
  upTo: string;
  points: Point[];
}

export interface PlacedPoint {
  place: string;
  point: Point;
}

const FINEST_STRIDE = 2 ** -20;

export function pointsByName(reports: Report[]): Map<string, PlacedPoint[]> {
  const byName = new Map<string, PlacedPoint[]>();
  for (const { step, values, place, attempt } of reports) {
    if (step === undefined) continue;
    for (const [name, value] of values) {
      if (!isMetric(value)) continue;
      const points = byName.get(name) ?? [];
      points.push({ place, point: [step, typeof value === "number" ? value : null, attempt] });
      byName.set(name, points);
    }
  }
  return byName;
}

/** `added` is in the order of the log. A resumed attempt's points replace those that it goes over again. */
export function withPoints(series: Series, added: PlacedPoint[], isThinned = false): Series {
  let { stride = isThinned ? FINEST_STRIDE : undefined, upTo } = series;
  const stretchOf = ([step]: Point): number => (stride === undefined ? step : Math.floor(step / stride));
  let kept = new Map<number, Point>();
  const keep = (point: Point, isNew = false): void => {
    const rival = kept.get(stretchOf(point));
    const lead = rival ? point[2] - rival[2] || point[0] - rival[0] : 1;
    if (lead > 0 || (lead === 0 && isNew)) kept.set(stretchOf(point), point);
  };
  for (const point of series.points) keep(point);
  for (const { place, point } of added) {
    keep(point, place > series.upTo);
    if (place > upTo) upTo = place;
  }
  while (kept.size > bounds.seriesPoints) {
    const finer = kept;
    stride = stride === undefined ? FINEST_STRIDE : stride * 2;
    kept = new Map();
    for (const point of finer.values()) keep(point);
  }
  return { since: series.since, stride, upTo, points: [...kept.values()].sort(([a], [b]) => a - b) };
}
