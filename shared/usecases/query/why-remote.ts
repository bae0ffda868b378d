import { formatDuration, formatInstant, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { inheritedFrom, readSettings } from "../../engine/groups/store.ts";
import { DEFAULT_OVERFLOW_AFTER_SECONDS, whyItStays } from "../../rules/peers/overflow.ts";
import { pendingJobs, type RemoteJob } from "../../rules/peers/remote.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import type { Pool } from "../../rules/scheduling/ledger.ts";

/** Where each of a run's remote jobs stands, as clauses. */
export function remoteClauses(run: Run, now: number): string[] {
  return pendingJobs(run).map(
    (job) => `${job.party === undefined ? "its job" : `party ${job.party}`} ${stateOf(run, job, now)}`,
  );
}

function stateOf(run: Run, job: RemoteJob, now: number): string {
  const {
    remote,
    sent,
    copies: [copy],
  } = job;
  const { peer, id, state, silent } = remote;
  const place = `at peer ${peer}${id === undefined ? "" : ` (run ${id} there)`}`;
  if (silent) {
    const meanwhile = sent > 0 ? ", and is not taken for lost meanwhile" : "";
    const since = `${formatInstant(silent.since)} (${silent.reason})`;
    return `${sent > 0 ? "is" : "waits to be taken"} ${place}, which has been silent since ${since}${meanwhile}; \`slotwise peer check ${peer}\` looks into that`;
  }
  if (openAttempt(run)?.verdict) return `is being stopped ${place}`;
  if (copy?.startedAt !== undefined)
    return `has been running ${place} for ${formatDuration((now - copy.startedAt) / SECOND)}`;
  if (state === "queued") return `is queued ${place}`;
  if (state === "started") return `is queued or starting ${place}`;
  return state === "ready"
    ? `is reserved ${place}`
    : `waits for peer ${peer} to take it${run.given.upload && !job.party ? ", and its upload" : ""}`;
}

/** What its group's overflow means for a queued run. */
export async function overflowClause(context: Context, run: Run, group: Pool): Promise<string | undefined> {
  const { overflow = [], overflowAfter = DEFAULT_OVERFLOW_AFTER_SECONDS } = group;
  if (overflow.length === 0 || run.given.at !== undefined) return undefined;
  const now = context.clock.now();
  const { all, of } = await readSettings(context, [group.name]);
  const reason = whyItStays(run, inheritedFrom(all, of(group.name)), context.settings.hostProcesses);
  if (reason) return `it does not overflow, because ${reason}`;
  const refusals = run.refusals?.filter(({ ticket, peer }) => ticket === run.ticket && overflow.includes(peer)) ?? [];
  const open = overflow.filter((peer) => !refusals.some((each) => each.peer === peer));
  const at = (run.queuedAt ?? now) + overflowAfter * SECOND;
  const when = at > now ? `from ${formatInstant(at)} on` : "as soon as there is room";
  return [
    ...(open.length > 0 ? [`it can move to peer ${open.join(" or ")} ${when}`] : []),
    ...refusals.map(({ peer, reason: why }) => `peer ${peer} refused it: ${why}`),
  ].join("; ");
}
