import pMap from "p-map";
import { BOOKS, billedKey, DAILY_SUMS, dailySumKey, UNBILLED, unbilledKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { type Books, EMPTY_BOOKS, entered } from "../../rules/money/books.ts";
import { type Charge, type DailySum, dimensionsOf, NOTHING, plus, sumByDay } from "../../rules/money/charge.ts";
import type { Context } from "../context.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { charges, notBilled } from "./charges.ts";
import { readPolicy } from "./policy.ts";

const CHARGES_PER_BATCH = 100;
/** Of the work allowance. */
const UNITS_PER_BATCH = 4;

export const bookkeeping = new Table<Books>();

/** A sum names the last batch that was added to it, so that none is added twice. */
const dailySums = new Table<DailySum & { batch: number }>();

export async function readBooks(ports: TablePorts): Promise<Books> {
  return (await bookkeeping.get(ports, BOOKS))?.value ?? EMPTY_BOOKS;
}

export async function readDailySums(
  ports: TablePorts,
  since: string,
  until?: string,
): Promise<(DailySum & { batch: number })[]> {
  const sums = [];
  for await (const { value } of dailySums.each(ports, DAILY_SUMS, { after: since, limit: 500 })) {
    if (until !== undefined && value.day > until) break;
    sums.push(value);
  }
  return sums;
}

/** Enters the unbilled charges in the books and the daily sums, each exactly once, however many do this at a time. */
export async function bill(context: Context): Promise<void> {
  for (let isLast = false; !isLast && context.allowance.spend(UNITS_PER_BATCH); ) {
    const { items, next } = await charges.page(context, UNBILLED, { limit: CHARGES_PER_BATCH });
    if (items.length === 0) return;
    isLast = next === undefined;
    const stored = await bookkeeping.get(context, BOOKS);
    const books = stored?.value ?? EMPTY_BOOKS;
    await finishBatch(context, books);
    const waiting = items.map(({ value }) => value);
    const fresh = await notBilled(context, waiting);
    await charges.deleteMany(
      context,
      waiting.filter((charge) => !fresh.includes(charge)).map(({ id }) => unbilledKey(id)),
    );
    if (fresh.length === 0) continue;

    // The policy after the books, so that a budget which they count is never taken for a removed one.
    const updated = entered(books, fresh, await readPolicy(context), context.clock.now());
    const batch = { number: books.batch.number + 1, charges: fresh.map(({ id }) => id) };
    // Whoever got in between is at the same work.
    if (!(await bookkeeping.write(context, BOOKS, { ...updated, batch }, stored))) return;
    await post(context, batch.number, fresh);
  }
}

/** Does what is left to do of the books' latest batch. */
export async function finishBatch(ports: TablePorts, { batch }: Books): Promise<void> {
  if (batch.charges.length === 0) return;
  const left = (await charges.getMany(ports, batch.charges.map(unbilledKey))).map(({ value }) => value);
  if (left.length > 0) await post(ports, batch.number, left);
}

/** Charges are deleted last, so if some of a batch are missing here, all of its sums have been added. */
async function post(ports: TablePorts, batch: number, posted: Charge[]): Promise<void> {
  const add = (line: DailySum): Promise<unknown> =>
    dailySums.update(ports, dailySumKey(line.day, dimensionsOf(line)), (sum) =>
      sum && sum.batch >= batch ? undefined : { ...line, ...plus(line, sum ?? NOTHING), batch },
    );
  await pMap(sumByDay(posted), add, { concurrency: PARALLEL_WRITES });
  await charges.putMany(
    ports,
    posted.map((value) => ({ key: billedKey(value.day, value.id), value })),
  );
  await charges.deleteMany(
    ports,
    posted.map(({ id }) => unbilledKey(id)),
  );
}
