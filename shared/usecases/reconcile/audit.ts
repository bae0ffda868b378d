import pMap from "p-map";
import { MINUTE } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { checkDriver } from "../../engine/driver/supervise.ts";
import { wake } from "../../engine/driver/wake.ts";
import { terminateUnwanted } from "../../engine/jobs/terminate.ts";
import { commitRun, type Edit } from "../../engine/runs/commit.ts";
import { updateDue } from "../../engine/runs/due.ts";
import { isRun, readEntries } from "../../engine/runs/store.ts";
import { syncCaps } from "../../engine/scheduling/caps.ts";
import { forgetRunsAtPeers } from "../../engine/scheduling/queue.ts";
import { syncHolders } from "../../engine/scheduling/sync-holders.ts";
import { updateSets } from "../../engine/sets/expand.ts";
import type { Stored } from "../../ports/table.ts";
import { STUCK_AFTER } from "../../rules/jobs/job.ts";
import { dueOf } from "../../rules/runs/decide.ts";
import { jobsToSubmit, openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { holderIds, type PoolId } from "../../rules/scheduling/ledger.ts";
import { askAbout } from "./refresh.ts";

/** AWS allows a burst of 250 calls of DescribeExecution, and then 10 a second. */
const DRIVERS_PER_PASS = 100;

/** Checks every holder against its run and every running job against Batch, and adds every group to `toDispatch`. */
export async function auditSlots(
  context: Context,
  everything: boolean,
  toDispatch: Set<PoolId>,
  failed: (error: unknown) => undefined,
): Promise<void> {
  const pools = await syncCaps(context);
  const groupLedgers = [...pools.values()].filter(({ kind }) => kind === "group");
  for (const { id } of groupLedgers) toDispatch.add(id);
  await syncHolders(
    context,
    pools,
    [...pools.values()].flatMap(({ holders }) => holders),
    toDispatch,
  ).catch(failed);

  for (const { name, hasRunsAtPeers } of groupLedgers)
    if (hasRunsAtPeers) await forgetRunsAtPeers(context, name).catch(failed);

  const runs = (await readEntries(context, holderIds(groupLedgers)))
    .filter(isRun)
    .filter(({ value }) => openAttempt(value));
  const { poll, record } = await askAbout(
    context,
    runs.map(({ value }) => value),
    failed,
  );
  const turns = everything ? 1 : Math.ceil(runs.length / DRIVERS_PER_PASS);
  const audit = async (stored: Stored<Run>, index: number): Promise<void> => {
    const run = await refreshRun(context, stored, record);
    const attempt = run && openAttempt(run);
    const isItsTurn = index % turns === Math.floor(poll.at / MINUTE) % turns;
    if (attempt && (isItsTurn || jobsToSubmit(attempt).length > 0)) await checkDriver(context, run);
  };
  await pMap(runs, (stored, index) => audit(stored, index).catch(failed), { concurrency: 8 });
  // The writes that grant and start a run are not on the list of unfinished effects.
  const granted = runs.map(({ value }) => ({ after: value }));
  await updateSets(context, granted);
  await updateDue(
    context,
    granted.filter(({ after }) => (dueOf(after) ?? 0) > poll.at),
  );
  const stuck = [...poll.reports.values()].filter(
    (job) => job?.phase === "awaiting-host" && poll.at - (job.createdAt ?? poll.at) > STUCK_AFTER,
  );
  context.count("JobsStuck", stuck.length);
}

/** Records a poll, and repeats any terminate or wake that is still due. */
async function refreshRun(context: Context, run: Stored<Run>, record: Edit<Run>): Promise<Run | undefined> {
  const committed = await commitRun(context, run, record);
  if (!committed) return undefined;
  if (wasWritten(committed)) await context.afterCommit([committed]);
  const { after } = committed;
  await terminateUnwanted(context, { after });
  if (after.driver?.wait && !wasWritten(committed)) await wake(context, { after });
  return after;
}
