import pMap from "p-map";
import type { Context } from "../../engine/context.ts";
import { PARALLEL_WRITES, RUNS_PER_PAGE } from "../../engine/paging.ts";
import { commitRun } from "../../engine/runs/commit.ts";
import { ALARM_HORIZON, type Due, dueEntries, endOfSecond, setAlarms, wakeSoon } from "../../engine/runs/due.ts";
import { reviewAgain } from "../../engine/runs/review.ts";
import { isRun, readEntries } from "../../engine/runs/store.ts";
import { dispatch } from "../../engine/scheduling/dispatch.ts";
import { DUE, dueKey, pastDue } from "../../ports/keys.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { type PoolId, poolId } from "../../rules/scheduling/ledger.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import { askAbout } from "./refresh.ts";

export async function reconcileDue(context: Context): Promise<void> {
  await setComingAlarms(context);
  await wakeDue(context);
}

/** Brings up the runs whose time has come, for as long as the allowance lasts. */
export async function wakeDue(context: Context): Promise<void> {
  const toDispatch = new Set<PoolId>();
  let after: string | undefined;
  do {
    const page = await dueEntries.page(context, DUE, { after, limit: RUNS_PER_PAGE });
    const now = context.clock.now();
    const due = page.items.filter(({ value }) => value.at <= now);
    if (due.length > 0 && !context.allowance.spend(due.length)) {
      await wakeSoon(context);
      break;
    }
    await wakeRuns(
      context,
      due.map(({ value }) => value),
      toDispatch,
    );
    after = due.length === page.items.length ? page.next : undefined;
  } while (after);
  await dispatch(context, toDispatch);
}

async function wakeRuns(context: Context, due: Due[], toDispatch: Set<PoolId>): Promise<void> {
  const runs = (
    await readEntries(
      context,
      due.map(({ id }) => id),
    )
  ).filter(isRun);
  const { record } = await askAbout(
    context,
    runs.map(({ value }) => value),
  );
  const woken = await pMap(runs, (run) => commitRun(context, run, record), { concurrency: PARALLEL_WRITES });
  // It may have waited long enough to overflow.
  for (const { value } of runs) if (value.status === "queued") toDispatch.add(poolId("group", groupOf(value.given)));
  await context.afterCommit(
    woken.flatMap((each) => (each && wasWritten(each) ? [each] : [])),
    toDispatch,
  );
  const undecided = runs.filter(({ value }) => value.nextLook);
  await pMap(undecided, ({ value }) => reviewAgain(context, value.id, toDispatch), { concurrency: PARALLEL_WRITES });
  // What is left is stale, or is a running job whose log could not be read, which the audit also looks at.
  await dueEntries.deleteMany(
    context,
    due.map((each) => dueKey(each.at, each)),
  );
}

/** Sets the alarms for what is due before the next pass. It reads one page for each second, however much is due in it. */
async function setComingAlarms(context: Context): Promise<void> {
  const now = context.clock.now();
  const instants: number[] = [];
  for (let from = now; from <= now + ALARM_HORIZON; ) {
    const { items, next } = await dueEntries.page(context, DUE, { after: pastDue(from), limit: RUNS_PER_PAGE });
    instants.push(...items.map(({ value }) => value.at));
    from = next ? endOfSecond(instants.at(-1) ?? from) : Number.POSITIVE_INFINITY;
  }
  await setAlarms(context, instants);
}
