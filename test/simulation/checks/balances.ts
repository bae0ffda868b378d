import type { Budget } from "../../../shared/contract/schema/money.ts";
import { DAY } from "../../../shared/contract/units.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { hoursIn, type Meter, type Payer, payerOf, type Stretch, stretchOf, undeniedUntil } from "../spending.ts";
import type { Scene } from "./check.ts";

// How much of a budget is gone: really, as far as the scheduler must know, and as far as it may think.

/** Sums in another order differ by this share. */
const ROUNDING = 1e-9;

export function sizeOf({ usd, gpuHours }: Budget): number {
  return usd ?? gpuHours ?? 0;
}

export function periodOf({ per }: Budget, instant: number): Stretch {
  const begins = (midnight: number): boolean =>
    per === "day" || (per === "week" ? new Date(midnight).getUTCDay() : new Date(midnight).getUTCDate()) === 1;
  let from = instant - (instant % DAY);
  let to = from + DAY;
  while (!begins(from)) from -= DAY;
  while (!begins(to)) to += DAY;
  return { from, to };
}

function covers(budget: Budget, payer: Payer): boolean {
  return (["user", "project", "group"] as const).every((key) => (budget[key] ?? payer[key]) === payer[key]);
}

/** Whether, once spent, it holds such work back. */
export function appliesTo(budget: Budget, payer: Payer, gpus: number): boolean {
  return covers(budget, payer) && (gpus > 0 || budget.usd !== undefined);
}

export function appliesToRun(budget: Budget, run: Run): boolean {
  return appliesTo(budget, payerOf(run), run.given.gpus ?? 0);
}

/** In the period around `at`, with each job counted for the stretch that `counted` gives. */
function used(
  { spending }: Scene,
  budget: Budget,
  at: number,
  rate: "least" | "most",
  counted: (meter: Meter) => Stretch | undefined,
): number {
  const period = periodOf(budget, at);
  let sum = 0;
  for (const meter of spending.meters.values()) {
    const stretch = covers(budget, meter.payer) ? counted(meter) : undefined;
    if (stretch) sum += hoursIn(period, stretch) * (budget.usd === undefined ? meter.job.gpus : meter.usdPerHour[rate]);
  }
  return sum * (rate === "most" ? 1 + ROUNDING : 1 - ROUNDING);
}

export function reallyUsed(scene: Scene, budget: Budget, by: number): number {
  return used(scene, budget, by, "least", ({ job }) => {
    const { from, to } = stretchOf(job);
    return { from, to: Math.min(to, by) };
  });
}

/**
 * What an accrual that began at `accruedAt` has counted, and all of the attempts whose slots were free by `releasedBy`.
 * A job that the accrual could not know of counts from when its start was heard of.
 */
export function surelyUsed(scene: Scene, budget: Budget, accruedAt: number, releasedBy = accruedAt): number {
  return used(scene, budget, releasedBy, "least", (meter) => {
    const { job, grant, startSeenAt = Infinity } = meter;
    const { from, to } = stretchOf(job);
    const isReleased = (grant?.releasedAt ?? Infinity) < releasedBy;
    const until = Math.min(to, isReleased ? to : accruedAt, undeniedUntil(meter, accruedAt));
    return { from: startSeenAt < accruedAt ? from : startSeenAt, to: until };
  });
}

/** A job seems to run until its end is heard of. */
export function possiblyUsed(scene: Scene, budget: Budget, inPeriodOf: number): number {
  const now = scene.world.clock.now();
  return used(scene, budget, inPeriodOf, "most", ({ job, startSeenAt, endSeenAt = now }) =>
    startSeenAt === undefined ? undefined : { from: stretchOf(job).from, to: endSeenAt },
  );
}

/** Whether a budget may have seemed spent to somebody who looked at some time since then. */
export function maySeemSpent(scene: Scene, budget: Budget, since: number): boolean {
  return [since, scene.world.clock.now()].some((at) => possiblyUsed(scene, budget, at) >= sizeOf(budget));
}

/** When the latest accrual began, of those that had ended by then and went by the budget as it is now. */
export function lastAccrualOf({ records, spending }: Scene, name: string, endedBy: number): number | undefined {
  const { policies } = records;
  const setAt = policies.changedAt(({ budgets }) => budgets[name]);
  const budget = policies.current.budgets[name];
  const accruals = spending.accruals.filter(
    ({ beganAt, endedAt, sets }) => endedAt <= endedBy && (setAt < beganAt || (budget && sets === sizeOf(budget))),
  );
  return accruals.length > 0 && setAt <= endedBy ? Math.max(...accruals.map(({ beganAt }) => beganAt)) : undefined;
}

/** The budgets that every dispatcher has found spent, and those that some may have. Each accrual dispatches all groups. */
export function spentBudgets(scene: Scene): { surely: Budget[]; perhaps: Budget[] } {
  const now = scene.world.clock.now();
  const spent = { surely: [] as Budget[], perhaps: [] as Budget[] };
  for (const [name, budget] of Object.entries(scene.records.policies.current.budgets)) {
    const accruedAt = lastAccrualOf(scene, name, now) ?? 0;
    const isCurrent = accruedAt >= periodOf(budget, now).from;
    if (isCurrent && surelyUsed(scene, budget, accruedAt) >= sizeOf(budget)) spent.surely.push(budget);
    else if (maySeemSpent(scene, budget, accruedAt || now)) spent.perhaps.push(budget);
  }
  return spent;
}

/** Whether a budget may have held this run back at some time since then. */
export function mayBeBarred(scene: Scene, run: Run, since: number): boolean {
  return scene.records.policies
    .from(since)
    .flatMap(({ budgets }) => Object.values(budgets))
    .some((budget) => appliesToRun(budget, run) && maySeemSpent(scene, budget, since));
}
