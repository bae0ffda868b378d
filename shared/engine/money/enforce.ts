import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import { formatInstant } from "../../contract/units.ts";
import { BOOKS } from "../../ports/keys.ts";
import { notify } from "../../ports/notify.ts";
import {
  accrued,
  balancesOf,
  EMPTY_BOOKS,
  firstDayToCount,
  unannounced,
  withAnnounced,
} from "../../rules/money/books.ts";
import { type Balance, barOf, describeBalance, isSpent } from "../../rules/money/budget.ts";
import { payerOf } from "../../rules/money/charge.ts";
import { needsBooks } from "../../rules/money/policy.ts";
import { isAway } from "../../rules/peers/remote.ts";
import { requeue } from "../../rules/runs/attempt.ts";
import { gpusHeldBy, openAttempt, type Run, specOf } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { advance } from "../runs/commit.ts";
import type { Accounts } from "./accounts.ts";
import { bill, bookkeeping, finishBatch, readDailySums } from "./bill.ts";
import { openCharges, readHolders, runningCharges } from "./charges.ts";
import { readPolicy } from "./policy.ts";

/** Every dispatch reads the unbilled charges, so one that meets this many bills them. */
const MOST_UNBILLED = 20;

/** Counts what running jobs have used, tells of the budgets that are nearly or wholly spent, and stops what they say to. */
export async function enforceBudgets(context: Context): Promise<void> {
  if (!needsBooks(await readPolicy(context))) return;
  const now = context.clock.now();
  const holders = await readHolders(context);
  const running = await runningCharges(context, holders, now);
  let balances: Balance[] = [];
  let news: { balance: Balance; percent: number }[] = [];
  await bookkeeping.update(context, BOOKS, async (stored = EMPTY_BOOKS) => {
    await finishBatch(context, stored);
    const policy = await readPolicy(context);
    const since = firstDayToCount(stored, policy, now);
    const sums = since === undefined ? [] : await readDailySums(context, since);
    // Another may have accrued later, and then a period may have turned.
    const at = Math.max(now, stored.accruedAt);
    const current = at === now ? running : await runningCharges(context, await readHolders(context), at);
    const books = accrued(stored, await openCharges(context, current), sums, policy, at);
    balances = balancesOf(books, policy, at);
    news = balances.flatMap((balance) => unannounced(books, balance).map((percent) => ({ balance, percent })));
    return withAnnounced(books, balances);
  });
  for (const { balance, percent } of news) await announce(context, balance, percent);

  const stopping = balances.filter((balance) => isSpent(balance) && balance.budget.then === "stop");
  const stopperOf = (run: Run): string | undefined => {
    const attempt = openAttempt(run);
    return (
      attempt &&
      barOf(stopping, payerOf(run, attempt), gpusHeldBy(attempt) > 0 || (isAway(attempt) && specOf(run).gpus > 0))?.name
    );
  };
  const stop = ({ id }: Run): Promise<unknown> =>
    advance(context, id, (draft, moment) => {
      const budget = stopperOf(draft);
      if (budget !== undefined) requeue(draft, { at: moment.now, budget });
    });
  // One failure spares no other job. p-map's own error for them all has no message.
  await pMap(holders.filter(stopperOf), stop, { concurrency: PARALLEL_WRITES, stopOnError: false }).catch(
    ({ errors }: AggregateError) => Promise.reject(errors[0]),
  );
}

/** What a dispatcher does about the accounts that it has read. The reconciler would do it within the minute. */
export async function tendAccounts(context: Context, { books, balances, unbilled }: Accounts): Promise<void> {
  try {
    if (unbilled >= MOST_UNBILLED) await bill(context);
    if (balances.some((balance) => unannounced(books, balance).length > 0) && context.allowance.spend())
      await enforceBudgets(context);
  } catch (error) {
    context.log.warn(`the books wait for the reconciler: ${messageOf(error)}`);
  }
}

function announce(context: Context, balance: Balance, percent: number): Promise<void> {
  const { name, budget, resetsAt } = balance;
  const state = percent === 100 ? "is spent" : `has passed ${percent}%`;
  const effect = budget.then === "stop" ? "its jobs are stopped, and its runs wait" : "its runs wait";
  const lines = [
    `The budget ${name} ${state}: ${describeBalance(balance)}.`,
    `${isSpent(balance) ? "Now" : "Once it is spent,"} ${effect} until ${formatInstant(resetsAt)}, or until it is raised.`,
    "",
    "For more: slotwise budget list",
  ];
  return notify(context, {
    subject: `Slotwise budget ${name} ${state}`,
    text: lines.join("\n"),
    kind: "budget",
    id: name,
    name,
    status: `${percent}%`,
    reason: describeBalance(balance),
  });
}
