import type { HostedView } from "../../contract/api/hosted-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { HOUR } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import type { Outcome, Stint } from "../jobs/job.ts";
import { amountOf, chargeOf } from "../money/charge.ts";
import type { PriceList } from "../money/rates.ts";
import { LAPSED } from "../peers/hosted.ts";
import { type Attempt, endOf, openAttempt, type Run, startOf } from "../runs/run.ts";

type Ending = NonNullable<HostedView["ending"]>;

/** The reasons for which hosting itself cancels a run. They are the initiator's business, so it is told them. */
export const STOPPED = "its initiator stopped it";
export const WITHDRAWN = "its task is no longer approved at its host";
export const REVOKED = "the credentials that it came with were revoked";

const LONGEST_REASON = 2_000;

/** All that an initiator may learn of a run. `plainReason` is for one who may not see the host's other affairs. */
export interface Report extends Omit<HostedView, "key" | "now"> {
  plainReason?: string;
}

export function phaseOf(run: Run): HostedView["phase"] {
  if (isEnded(run.status)) return "ended";
  const attempt = openAttempt(run);
  if (!attempt) return "queued";
  if (run.hosted?.leaseUntil !== undefined) return "reserved";
  return startOf(attempt) === undefined ? "starting" : "running";
}

export function reportOf(run: Run, attempts: Attempt[], prices: PriceList, now: number): Report {
  const phase = phaseOf(run);
  const last = attempts.at(-1);
  const report = {
    phase,
    id: run.id,
    isStarted: run.hosted?.leaseUntil === undefined,
    endpoint: run.hosted?.party?.endpoint,
    startedAt: attempts.map(startOf).find((start) => start !== undefined),
    usage: fewEnough(attempts.flatMap((attempt) => chargeOf(run, attempt, now, prices)?.stints ?? [])),
    reported: run.reported && !run.hosted?.party ? hashOf(run.reported, 12) : undefined,
  };
  if (phase !== "ended") return report;
  // A run that ends while it waits for a retry has not ended with its last attempt.
  const final = last?.endedAt === run.endedAt ? last : undefined;
  const ending = endingOf(run, final?.verdict);
  const endedAt = (final && endOf(final)) ?? run.endedAt;
  return { ...report, endedAt, ending, plainReason: plainReasonOf(ending, final?.verdict) };
}

function endingOf({ status, reason: whole, hosted, canceller }: Run, verdict: Outcome | undefined): Ending {
  const reason = whole?.slice(0, LONGEST_REASON);
  const exitCode = verdict?.exitCode;
  if (reason === LAPSED) return { status: "cancelled", cause: "lapsed", reason };
  const isInterrupted = verdict?.cause === "lost-host" || verdict?.cause === "requeue";
  if (hosted?.party && isInterrupted && canceller === undefined)
    return { status: "failed", cause: "lost-host", reason, exitCode };
  return { status: isEnded(status) && status !== "upstream-failed" ? status : "failed", reason, exitCode };
}

/** Made of facts alone, since a stored reason may name a command, a path, a budget or another run. */
function plainReasonOf({ status, cause, reason, exitCode }: Ending, verdict: Outcome | undefined): string | undefined {
  if (cause === "lapsed" || reason === WITHDRAWN || reason === REVOKED || reason?.startsWith(STOPPED)) return reason;
  if (cause === "lost-host")
    return verdict?.cause === "requeue" ? "its host took its slots back" : "its machine was lost";
  if (status === "succeeded") return undefined;
  if (status === "cancelled") return "it was cancelled at its host";
  if (verdict?.cause === "stall") return "it wrote nothing for too long";
  if (status === "timed-out")
    return verdict && verdict.cause !== "max-wait" ? "it ran past its timeout" : "it did not start in time";
  if (verdict?.cause === "out-of-memory") return "it ran out of memory";
  if (verdict?.cause === "refused") return "its host could not start it";
  return exitCode === undefined ? "it failed at its host" : `exit code ${exitCode}`;
}

/** Over the bound, each type of GPU gets one stint at its mean rates, which keeps the sums. */
function fewEnough(stints: Stint[]): Stint[] {
  if (stints.length <= bounds.stintsPerHostedRun) return stints;
  return [...new Set(stints.map(({ gpuType }) => gpuType))].map((gpuType) => {
    const ofType = stints.filter((stint) => stint.gpuType === gpuType);
    const from = Math.min(...ofType.map((stint) => stint.from));
    const to = Math.max(from + 1, ...ofType.map((stint) => stint.to));
    const { gpuHours, usd } = amountOf(ofType);
    const hours = (to - from) / HOUR;
    return { from, to, gpuType, gpus: gpuHours / hours, usdPerHour: usd / hours };
  });
}
