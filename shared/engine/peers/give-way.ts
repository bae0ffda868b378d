import { MINUTE } from "../../contract/units.ts";
import { isAway, pendingJobs } from "../../rules/peers/remote.ts";
import { claimOf } from "../../rules/runs/attempt.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { readRuns } from "../runs/store.ts";
import { readLedgers } from "../scheduling/ledger.ts";

const LONGEST_IDLE = MINUTE;

/**
 * Whether a queued run has to give back the slots that it holds at peers. Everything else takes its limits before its
 * slots, so a whole run that has one of this run's limits may be waiting for those very slots.
 */
export async function mustGiveWay(context: Context, run: Run): Promise<boolean> {
  const since = context.clock.now() - LONGEST_IDLE;
  const isIdle = pendingJobs(run).some(
    ({ party, remote, readyAt }) => party !== undefined && remote.state === "ready" && readyAt <= since,
  );
  const limits = run.status === "queued" && isIdle ? Object.keys(claimOf(run).limits) : [];
  if (limits.length === 0) return false;
  const ledgers = await readLedgers(context, "limit", limits);
  const ids = [...ledgers.values()].flatMap(({ holders }) => holders.map(({ id }) => id));
  const holders = await readRuns(context, [...new Set(ids)]);
  return [...holders.values()].map(openAttempt).some((attempt) => attempt && isAway(attempt));
}
