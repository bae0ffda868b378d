import pMap from "p-map";
import type { Context } from "../context.ts";
import { checkDriver } from "../driver/supervise.ts";
import { groupNames, limitNames } from "../groups/store.ts";
import { jobsToSubmit, STUCK_AFTER } from "../jobs/job.ts";
import { lookAtJobs } from "../jobs/look.ts";
import { openAttempt } from "../runs/run.ts";
import { isRun, readEntries, readRuns } from "../runs/store.ts";
import { dispatch, endTicket } from "../slots/dispatch.ts";
import { holderIds, type OpenLedger, readLedgers } from "../slots/ledger.ts";
import { isTicketOver, removeHolders } from "../slots/release.ts";
import { refreshRun } from "./tend-run.ts";

/** Checks every holder against its run and every running job against Batch, then dispatches every group. */
export async function auditSlots(context: Context, failed: (error: unknown) => void): Promise<void> {
  const groups = await groupNames(context);
  const groupLedgers = [...(await readLedgers(context, "group", groups)).values()];
  const limitLedgers = [...(await readLedgers(context, "limit", await limitNames(context))).values()];

  for (const ledger of [...limitLedgers, ...groupLedgers]) await auditLedger(context, ledger).catch(failed);

  const runs = (await readEntries(context, holderIds(groupLedgers)))
    .filter(isRun)
    .filter(({ value }) => openAttempt(value));
  const look = await lookAtJobs(
    context,
    runs.map(({ value }) => value),
    failed,
  );
  await pMap(
    runs,
    async (stored) => {
      try {
        const run = await refreshRun(context, stored, look);
        const attempt = run && openAttempt(run);
        // DescribeExecution is scarce, so here it is spent only where a slot stands idle for want of a driver.
        if (attempt && jobsToSubmit(attempt).length > 0) await checkDriver(context, run);
      } catch (error) {
        failed(error);
      }
    },
    { concurrency: 8 },
  );
  const stuck = [...look.details.values()].filter(
    (job) => job?.status === "RUNNABLE" && look.at - (job.createdAt ?? look.at) > STUCK_AFTER,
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
