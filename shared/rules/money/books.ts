import { SECOND } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import type { Stint } from "../jobs/job.ts";
import { fadedSeconds, fading, turnOf } from "../scheduling/fair-share.ts";
import { type Balance, covers, inUnitOf, periodAround, scopeOf, thresholdsOf } from "./budget.ts";
import { amountOf, type Charge, type DailySum, dayOf, NOTHING, plus, within } from "./charge.ts";
import { named, type Policy } from "./policy.ts";

/** `open` is what the attempts that are not billed yet had used by `accruedAt`. */
interface Meter {
  billed: number;
  open: number;
}

/** The one item that tells a dispatcher what has been used. */
export interface Books {
  /** The latest charges that were entered. The next are entered only when these are in the daily sums. */
  batch: { number: number; charges: string[] };
  accruedAt: number;
  /** By turn: GPU seconds, faded to `fadedAt`. */
  turns: Record<string, Meter>;
  fadedAt: number;
  /** How long recent jobs have run. */
  usualSeconds: number;
  /** By `scopeOf` a budget, since the start of a period. */
  scopes: Record<string, { since: number; gpuHours: Meter; usd: Meter }>;
  /** By budget: what has been announced, for one period and amount. */
  announced: Record<string, { about: string; percent: number }>;
}

export const EMPTY_BOOKS: Books = {
  batch: { number: 0, charges: [] },
  accruedAt: 0,
  turns: {},
  fadedAt: 0,
  usualSeconds: 1,
  scopes: {},
  announced: {},
};

const UNUSED: Meter = { billed: 0, open: 0 };
const FORGOTTEN_BELOW_SECONDS = 0.001;
/** The weight of one job in `usualSeconds`. */
const NOVELTY = 0.1;

export function readingOf({ billed, open }: Meter): number {
  return billed + open;
}

/** The books with GPU time faded, periods turned, and these charges entered. */
export function entered(books: Books, charges: Charge[], policy: Policy, now: number): Books {
  const { accruedAt } = books;
  const bill = (meter: Meter, stints: Stint[], measure: (stints: Stint[]) => number): Meter => ({
    billed: meter.billed + measure(stints),
    open: Math.max(0, meter.open - measure(within(stints, 0, accruedAt))),
  });
  const left = fading(now - books.fadedAt, policy.halfLife);
  const turns = new Map(
    Object.entries(books.turns).map(([turn, { billed, open }]) => [turn, { billed: billed * left, open: open * left }]),
  );
  for (const charge of charges) {
    const turn = turnOf(charge);
    turns.set(turn, bill(turns.get(turn) ?? UNUSED, charge.stints, gpuSeconds(policy, now)));
  }
  const scopes = Object.values(policy.budgets).flatMap((budget) => {
    const known = books.scopes[scopeOf(budget)];
    if (!known) return [];
    // A writer whose clock is behind does not turn a period back.
    const since = Math.max(known.since, periodAround(budget.per, now).start);
    const { gpuHours, usd } = since === known.since ? known : { gpuHours: UNUSED, usd: UNUSED };
    const stints = within(stintsOf(charges.filter((charge) => covers(budget, charge))), since);
    const scope = {
      since,
      gpuHours: bill(gpuHours, stints, (some) => amountOf(some).gpuHours),
      usd: bill(usd, stints, (some) => amountOf(some).usd),
    };
    return [[scopeOf(budget), scope] as const];
  });
  return {
    ...books,
    turns: Object.fromEntries([...turns].filter(([, meter]) => readingOf(meter) >= FORGOTTEN_BELOW_SECONDS)),
    fadedAt: Math.max(now, books.fadedAt),
    usualSeconds: stintsOf(charges).reduce(
      (usual, { from, to }) => usual + NOVELTY * ((to - from) / SECOND - usual),
      books.usualSeconds,
    ),
    scopes: Object.fromEntries(scopes),
  };
}

/** The first day that budgets which the books do not count yet go back to. */
export function firstDayToCount(books: Books, policy: Policy, now: number): string | undefined {
  return Object.values(policy.budgets)
    .filter((budget) => !books.scopes[scopeOf(budget)])
    .map(({ per }) => dayOf(periodAround(per, now).start))
    .sort()[0];
}

/** The books with all that `unbilled` had used by `now`. New budgets begin with their part of `sums`. */
export function accrued(stored: Books, unbilled: Charge[], sums: DailySum[], policy: Policy, now: number): Books {
  const books = entered(stored, [], policy, now);
  const turns = new Map(Object.entries(books.turns).map(([turn, { billed }]) => [turn, { billed, open: 0 }]));
  for (const charge of unbilled) {
    const { billed, open } = turns.get(turnOf(charge)) ?? UNUSED;
    turns.set(turnOf(charge), { billed, open: open + gpuSeconds(policy, now)(within(charge.stints, 0, now)) });
  }
  const scopes = Object.values(policy.budgets).map((budget) => {
    const known = books.scopes[scopeOf(budget)];
    const since = known?.since ?? periodAround(budget.per, now).start;
    const summed = sums.filter((sum) => sum.day >= dayOf(since) && covers(budget, sum)).reduce(plus, NOTHING);
    const open = amountOf(within(stintsOf(unbilled.filter((charge) => covers(budget, charge))), since, now));
    const scope = {
      since,
      gpuHours: { billed: known?.gpuHours.billed ?? summed.gpuHours, open: open.gpuHours },
      usd: { billed: known?.usd.billed ?? summed.usd, open: open.usd },
    };
    return [scopeOf(budget), scope] as const;
  });
  return { ...books, accruedAt: now, turns: Object.fromEntries(turns), scopes: Object.fromEntries(scopes) };
}

export function balancesOf(books: Books, policy: Policy, now: number): Balance[] {
  return Object.entries(policy.budgets).map(([name, budget]) => {
    const { gpuHours = UNUSED, usd = UNUSED } = books.scopes[scopeOf(budget)] ?? {};
    const used = inUnitOf(budget, { gpuHours: readingOf(gpuHours), usd: readingOf(usd) });
    return { name, budget, used, resetsAt: periodAround(budget.per, now).end };
  });
}

/** The percentages that a budget has reached and that nobody has been told of. */
export function unannounced(books: Books, balance: Balance): number[] {
  const told = named(books.announced, balance.name);
  return thresholdsOf(balance).filter((percent) => told?.about !== aboutOf(balance) || percent > told.percent);
}

export function withAnnounced(books: Books, balances: Balance[]): Books {
  const announced = balances.flatMap((balance) => {
    const percent = unannounced(books, balance).at(-1);
    const told = percent ? { about: aboutOf(balance), percent } : named(books.announced, balance.name);
    return told ? [[balance.name, told] as const] : [];
  });
  return { ...books, announced: Object.fromEntries(announced) };
}

function aboutOf({ budget, resetsAt }: Balance): string {
  return hashOf([scopeOf(budget), budget.usd, budget.gpuHours, resetsAt], 12);
}

function stintsOf(charges: Charge[]): Stint[] {
  return charges.flatMap(({ stints }) => stints);
}

function gpuSeconds({ halfLife }: Policy, now: number): (stints: Stint[]) => number {
  return (stints) => stints.reduce((sum, stint) => sum + fadedSeconds(stint, halfLife, now), 0);
}
