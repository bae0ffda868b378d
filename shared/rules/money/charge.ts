import { Refusal } from "../../contract/errors.ts";
import { DAY, formatInstant, HOUR } from "../../contract/units.ts";
import type { Job, Rate, Stint } from "../jobs/job.ts";
import { launchOf } from "../jobs/request.ts";
import { userOf } from "../runs/owner.ts";
import type { Attempt, Run } from "../runs/run.ts";
import { gpusNeeded } from "../spec/effective.ts";
import { place } from "../spec/placement.ts";
import { type PriceList, ratesOf } from "./rates.ts";

/** Whose work something is, in the terms that reports and budgets go by. */
export interface Payer {
  user?: string;
  project?: string;
  group: string;
}

/** What one attempt has used. */
export interface Charge extends Payer {
  id: string;
  /** That of its grant, which is known from the start. */
  day: string;
  isNamed?: boolean;
  stints: Stint[];
}

export interface Amount {
  gpuHours: number;
  usd: number;
}

export const NOTHING: Amount = { gpuHours: 0, usd: 0 };

export function plus(a: Amount, b: Amount): Amount {
  return { gpuHours: a.gpuHours + b.gpuHours, usd: a.usd + b.usd };
}

export function dayOf(instant: number): string {
  return formatInstant(instant).slice(0, 10);
}

/** Whether all of its jobs stored their rates, which format 1 did not. */
export function isRated({ jobs }: Attempt): boolean {
  return jobs.every((job) => job.rates || job.remote || job.copies.length === 0);
}

/** Nothing if no job of the attempt has started. One that still runs counts up to `now`. */
export function chargeOf(run: Run, attempt: Attempt, now: number, prices: PriceList): Charge | undefined {
  const stints = attempt.jobs.flatMap((job) =>
    job.remote
      ? (job.remote.usage ?? [])
      : job.copies.flatMap(({ startedAt: from, endedAt = now, missingSince }) =>
          from === undefined
            ? []
            : (job.rates ?? todaysRates(run, attempt, job, prices)).map((rate) => ({
                ...rate,
                from,
                to: Math.max(from, missingSince ?? endedAt),
              })),
        ),
  );
  if (stints.length === 0) return undefined;
  const id = `${run.id}#${attempt.number}`;
  return { id, day: dayOf(attempt.grantedAt), ...payerOf(run, attempt), isNamed: run.isNamed, stints };
}

export function payerOf(run: Run, { record, project, group }: Attempt): Payer {
  // Format 1 kept no record of an attempt.
  return { user: userOf(run), project: record ? project : run.given.project, group };
}

function todaysRates(run: Run, attempt: Attempt, job: Job, prices: PriceList): Rate[] {
  try {
    const launch = launchOf(run, attempt, job);
    // The run may have been edited since, and then only the attempt knows its GPUs.
    if (launch.worker.party === undefined && gpusNeeded([launch.worker]) !== attempt.gpus)
      launch.worker.spec = { ...launch.worker.spec, gpus: attempt.gpus, nodes: undefined };
    const placement = place(prices.classes, launch.worker.spec, job.spot === true);
    return ratesOf({ name: job.name, group: attempt.group, launch, placement }, prices);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [{ gpus: attempt.gpus / attempt.jobs.filter(({ replaced }) => !replaced).length, usdPerHour: 0 }];
  }
}

/** The parts of the stints that lie between two instants. */
export function within(stints: Stint[], since: number, until = Number.POSITIVE_INFINITY): Stint[] {
  return stints
    .map((stint) => ({ ...stint, from: Math.max(stint.from, since), to: Math.min(stint.to, until) }))
    .filter(({ from, to }) => to > from);
}

export function amountOf(stints: Stint[]): Amount {
  return stints
    .map(({ from, to, gpus, usdPerHour }) => ({
      gpuHours: (gpus * (to - from)) / HOUR,
      usd: (usdPerHour * (to - from)) / HOUR,
    }))
    .reduce(plus, NOTHING);
}

/** What one payer used of one type of GPU on one day. */
export interface DailySum extends Payer, Amount {
  day: string;
  gpuType?: string;
}

export function dimensionsOf({ day, user, project, group, gpuType }: DailySum): string {
  return JSON.stringify([day, user, project, group, gpuType]);
}

export function sumByDay(charges: Charge[]): DailySum[] {
  const sums = new Map<string, DailySum>();
  for (const { user, project, group, stints } of charges) {
    for (const stint of stints) {
      for (let midnight = stint.from - (stint.from % DAY); midnight < stint.to; midnight += DAY) {
        const amount = amountOf(within([stint], midnight, midnight + DAY));
        const line = { day: dayOf(midnight), user, project, group, gpuType: stint.gpuType, ...amount };
        sums.set(dimensionsOf(line), { ...line, ...plus(amount, sums.get(dimensionsOf(line)) ?? NOTHING) });
      }
    }
  }
  return [...sums.values()];
}
