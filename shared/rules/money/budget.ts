import type { Budget, Period } from "../../contract/schema/money.ts";
import { DAY } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import { isSameUser } from "../people/access.ts";
import type { Amount, Payer } from "./charge.ts";

/** The UTC day, week or month around an instant. */
export function periodAround(per: Period, instant: number): { start: number; end: number } {
  const date = new Date(instant);
  if (per === "month") {
    const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
    return { start: Date.UTC(year, month), end: Date.UTC(year, month + 1) };
  }
  const midnight = instant - (instant % DAY);
  if (per === "day") return { start: midnight, end: midnight + DAY };
  const monday = midnight - ((date.getUTCDay() + 6) % 7) * DAY;
  return { start: monday, end: monday + 7 * DAY };
}

export function covers({ user, project, group }: Budget, payer: Payer): boolean {
  return (
    (user === undefined || isSameUser(user, payer.user)) &&
    (project === undefined || project === payer.project) &&
    (group === undefined || group === payer.group)
  );
}

/** Budgets that count the same work share it, so a raise keeps what has been counted. */
export function scopeOf({ per, user, project, group }: Budget): string {
  return hashOf([per, user, project, group], 12);
}

/** A budget, with what has been used of it in this period, in its own unit. */
export interface Balance {
  name: string;
  budget: Budget;
  used: number;
  resetsAt: number;
}

export function inUnitOf(budget: Budget, { usd, gpuHours }: Amount): number {
  return budget.usd === undefined ? gpuHours : usd;
}

function sizeOf({ usd, gpuHours }: Budget): number {
  return usd ?? gpuHours ?? 0;
}

export function isSpent({ budget, used }: Balance): boolean {
  return used >= sizeOf(budget);
}

/** The spent budget that holds this work back, and of several the one that does so longest. */
export function barOf(balances: Balance[], payer: Payer, usesGpus: boolean): Balance | undefined {
  return balances
    .filter((each) => isSpent(each) && covers(each.budget, payer) && (usesGpus || each.budget.usd !== undefined))
    .sort((a, b) => b.resetsAt - a.resetsAt)[0];
}

/** The percentages that it has reached, of those that are announced. */
export function thresholdsOf({ budget, used }: Balance): number[] {
  return [80, 100].filter((percent) => used >= (sizeOf(budget) * percent) / 100);
}

/** Such as `$81.50 of $100.00 this month`. */
export function describeBalance({ budget, used }: Balance): string {
  const cents = { minimumFractionDigits: budget.usd === undefined ? 0 : 2, maximumFractionDigits: 2 };
  const figure = (value: number): string =>
    value.toLocaleString("en-US", value > 0 && value < 0.1 ? { maximumSignificantDigits: 3 } : cents);
  const [part, whole] = [figure(used), figure(sizeOf(budget))];
  const amounts = budget.usd === undefined ? `${part} of ${whole} GPU hours` : `an estimated $${part} of $${whole}`;
  return `${amounts} ${budget.per === "day" ? "today" : `this ${budget.per}`}`;
}
