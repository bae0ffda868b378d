import type { UsageReport, UsageRow } from "../../contract/api/money-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Dimension } from "../../contract/schema/money.ts";
import type { Context } from "../../engine/context.ts";
import { readBooks, readDailySums } from "../../engine/money/bill.ts";
import { openCharges, readHolders, runningCharges } from "../../engine/money/charges.ts";
import { backOff } from "../../ports/random.ts";
import { Contention } from "../../ports/store.ts";
import { periodAround } from "../../rules/money/budget.ts";
import { type DailySum, dayOf, dimensionsOf, NOTHING, plus, sumByDay } from "../../rules/money/charge.ts";

const MOST_TRIES = 8;

export interface ReportQuery {
  month?: string;
  since?: string;
  until?: string;
  by?: Dimension[];
}

export async function reportUsage(context: Context, query: ReportQuery): Promise<UsageReport> {
  const { since, until } = daysOf(query, context.clock.now());
  const by = query.by?.length ? query.by : ["user" as const];
  const rows = new Map<string, UsageRow>();
  for (const sum of await readUsage(context, since, until)) {
    const { user = null, project = null, group, gpuType = null, day } = sum;
    const values = { user: { user }, project: { project }, group: { group }, "gpu-type": { gpuType }, day: { day } };
    const labels: Omit<UsageRow, "gpuHours" | "usd"> = Object.assign({}, ...by.map((dimension) => values[dimension]));
    const key = JSON.stringify(labels);
    rows.set(key, { ...labels, ...plus(sum, rows.get(key) ?? NOTHING) });
  }
  if (rows.size > bounds.usageRows)
    throw new Refusal(`the report has more than ${bounds.usageRows} rows; ask for fewer days or columns`, "too-large");
  const inOrder = (a: UsageRow, b: UsageRow): number =>
    (a.day ?? "").localeCompare(b.day ?? "") || b.gpuHours - a.gpuHours || b.usd - a.usd;
  return { since, until, rows: [...rows.values()].sort(inOrder) };
}

function daysOf({ month, since, until }: ReportQuery, now: number): { since: string; until: string } {
  if (month !== undefined && (since ?? until) !== undefined) throw new Refusal("give either month, or since and until");
  if (since === undefined) {
    const { start, end } = periodAround("month", month ? Date.parse(month) : until ? Date.parse(until) : now);
    return { since: dayOf(start), until: until ?? dayOf(month ? end - 1 : now) };
  }
  const last = until ?? dayOf(now);
  if (since > last) throw new Refusal(`since: ${since} is after ${until ?? `today, which in UTC is ${last}`}`);
  return { since, until: last };
}

/** The daily sums, and what is not in them yet. It reads again if a batch was billed in between. */
async function readUsage(context: Context, since: string, until: string): Promise<DailySum[]> {
  const now = context.clock.now();
  const running = await runningCharges(context, await readHolders(context), now);
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const { batch } = await readBooks(context);
    const open = await openCharges(context, running);
    const sums = await readDailySums(context, since, until);
    if ((await readBooks(context)).batch.number === batch.number) {
      const posted = new Set(sums.filter((sum) => sum.batch === batch.number).map(dimensionsOf));
      const entered = open.filter(({ id }) => batch.charges.includes(id));
      const rest = [
        ...sumByDay(entered).filter((line) => !posted.has(dimensionsOf(line))),
        ...sumByDay(open.filter((charge) => !entered.includes(charge))),
      ];
      return [...sums, ...rest.filter(({ day }) => day >= since && day <= until)];
    }
    await backOff(context, tries);
  }
  throw new Contention("usage is being billed faster than it can be read");
}
