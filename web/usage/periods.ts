import { DAY } from "../../shared/contract/units.ts";
import { dayAt } from "./series.ts";

const MONTH = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric", timeZone: "UTC" });
const RECENT_DAYS = [7, 30, 90];
const MONTHS_OFFERED = 12;

/** The report's query for a period in the address: "" for this month, `30d`, or a month such as `2027-01`. */
export function queryOf(period: string, now: number): { month?: string; since?: string } {
  const days = RECENT_DAYS.find((each) => period === `${each}d`);
  return days ? { since: dayAt(now - (days - 1) * DAY) } : { month: period || undefined };
}

/** The periods on offer, among which is always the chosen one. */
export function periodsAt(now: number, chosen: string): [string, string][] {
  const today = new Date(now);
  const months = Array.from({ length: MONTHS_OFFERED }, (_, back) =>
    Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - 1 - back),
  );
  const periods = new Map([
    ["", "This month"],
    ...RECENT_DAYS.map((days) => [`${days}d`, `Last ${days} days`] as const),
    ...months.map((first) => [dayAt(first).slice(0, 7), MONTH.format(first)] as const),
  ]);
  if (!periods.has(chosen)) periods.set(chosen, chosen);
  return [...periods];
}
