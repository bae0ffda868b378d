import type { UsageReport } from "../../shared/contract/api/money-routes.ts";
import { DAY } from "../../shared/contract/units.ts";

export type Unit = "gpuHours" | "usd";
export type Column = "user" | "project" | "group" | "gpuType";

/** The sum of one user, project, group or GPU type. `name` is null for what has none. */
export interface Total extends Record<Unit, number> {
  name: string | null;
}

/** One colour of the chart. */
export interface Series {
  /** One, or for the last series all that are left. */
  totals: Total[];
  /** One for each day. */
  amounts: number[];
}

export interface Breakdown {
  days: string[];
  /** The largest first. */
  totals: Total[];
  series: Series[];
}

/** More colours than this cannot be told apart. */
const MOST_SERIES = 8;

/** The day in UTC, as 2027-01-31. */
export function dayAt(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** Arranges a report by `column` and day. Days without usage keep their place. */
export function breakDown({ since, until, rows }: UsageReport, column: Column, unit: Unit): Breakdown {
  const first = Date.parse(since);
  const placeOf = (day: string) => (Date.parse(day) - first) / DAY;
  const days = Array.from({ length: placeOf(until) + 1 }, (_, place) => dayAt(first + place * DAY));

  const byName = new Map<string | null, Total>();
  for (const row of rows) {
    const name = row[column] ?? null;
    const { gpuHours = 0, usd = 0 } = byName.get(name) ?? {};
    byName.set(name, { name, gpuHours: gpuHours + row.gpuHours, usd: usd + row.usd });
  }
  const totals = [...byName.values()].sort((a, b) => b[unit] - a[unit] || b.gpuHours - a.gpuHours);

  const series = totals.slice(0, MOST_SERIES).map((total, rank) => ({
    totals: rank < MOST_SERIES - 1 ? [total] : totals.slice(rank),
    amounts: days.map(() => 0),
  }));
  const amountsOf = new Map(
    series.flatMap(({ totals, amounts }) => totals.map(({ name }) => [name, amounts] as const)),
  );
  for (const row of rows) {
    const [amounts = [], place] = [amountsOf.get(row[column] ?? null), placeOf(row.day ?? since)];
    amounts[place] = (amounts[place] ?? 0) + row[unit];
  }
  return { days, totals, series };
}
