import pMap from "p-map";
import type { Context } from "../../engine/context.ts";
import { checkDriver } from "../../engine/driver/supervise.ts";
import { wake } from "../../engine/driver/wake.ts";
import { groupNames, limitNames } from "../../engine/groups/store.ts";
import { pollJobs } from "../../engine/jobs/poll.ts";
import { terminateUnwanted } from "../../engine/jobs/terminate.ts";
import { commitRun } from "../../engine/runs/commit.ts";
import { isRun, readEntries, readRuns } from "../../engine/runs/store.ts";
import { dispatch, endTicket } from "../../engine/slots/dispatch.ts";
import { type OpenLedger, readLedgers } from "../../engine/slots/ledger.ts";
import { removeHolders } from "../../engine/slots/release.ts";
import type { Stored } from "../../ports/table.ts";
import { STUCK_AFTER } from "../../rules/jobs/job.ts";
import { applyPoll, type Poll } from "../../rules/jobs/observe.ts";
import { jobsToSubmit, openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { holderIds, isTicketOver } from "../../rules/slots/ledger.ts";

/** Checks every holder against its run and every running job against Batch, then dispatches every group. */
export async function auditSlots(context: Context, failed: (error: unknown) => undefined): Promise<void> {
  const groups = await groupNames(context);
  const groupLedgers = [...(await readLedgers(context, "group", groups)).values()];
  const limitLedgers = [...(await readLedgers(context, "limit", await limitNames(context))).values()];

  for (const ledger of [...limitLedgers, ...groupLedgers]) await auditLedger(context, ledger).catch(failed);

  const runs = (await readEntries(context, holderIds(groupLedgers)))
    .filter(isRun)
    .filter(({ value }) => openAttempt(value));
  const poll = await pollJobs(
    context,
    runs.map(({ value }) => value),
    failed,
  );
  await pMap(
    runs,
    async (stored) => {
      try {
        const run = await refreshRun(context, stored, poll);
        const attempt = run && openAttempt(run);
        // DescribeExecution is scarce, so here it is spent only where a slot stands idle for want of a driver.
        if (attempt && jobsToSubmit(attempt).length > 0) await checkDriver(context, run);
      } catch (error) {
        failed(error);
      }
    },
    { concurrency: 8 },
  );
  const stuck = [...poll.reports.values()].filter(
    (job) => job?.phase === "awaiting-host" && poll.at - (job.createdAt ?? poll.at) > STUCK_AFTER,
  );
  context.count("JobsStuck", stuck.length);

  for (const group of groups) await dispatch(context, [group]).catch(failed);
}

/** Removes the holders whose tickets are over, after undoing any grant that was left half-made. */
export async function auditLedger(context: Context, ledger: OpenLedger): Promise<void> {
  const { kind, name, holders } = ledger;
  const runs = await readRuns(context, holderIds([ledger]));
  const toDispatch = new Set<string>();
  const over = [];
  for (const holder of holders) {
    const run = runs.get(holder.id);
    const isOver =
      isTicketOver(run, holder.ticket) || (run?.status === "queued" && (await endTicket(context, holder, toDispatch)));
    if (isOver) over.push(holder);
  }
  if (over.length > 0) for (const group of await removeHolders(context, kind, name, over)) toDispatch.add(group);
  await dispatch(context, toDispatch);
}

/** Records a poll, and repeats any terminate or wake that is still due. */
async function refreshRun(context: Context, run: Stored<Run>, poll: Poll): Promise<Run | undefined> {
  const committed = await commitRun(context, run, (draft, { now }) => applyPoll(draft, poll, now));
  if (!committed) return undefined;
  if (wasWritten(committed)) await context.afterCommit([committed]);
  const { after } = committed;
  await terminateUnwanted(context, { after });
  if (after.driver?.wait && !wasWritten(committed)) await wake(context, { after });
  return after;
}
