import type { JobDetail } from "@aws-sdk/client-batch";
import type { Outcome } from "../../rules/jobs/job.ts";
import type { Ending, JobReport } from "../../rules/jobs/report.ts";

const MOST_REASON_CHARACTERS = 400;

const PHASES: Record<string, JobReport["phase"]> = {
  RUNNABLE: "awaiting-host",
  STARTING: "starting",
  RUNNING: "running",
  SUCCEEDED: "ended",
  FAILED: "ended",
};

/** What ECS says when the host, not the job, is at fault. A registry's or a store's "no" is an answer, and stays. */
const HOST_FAULT = /^(AGENT|(Cannot(Pull|Inspect)Container|DockerTimeout|Cgroup|ResourceInitialization)Error)\b/;
const LASTING_FAULT =
  /not ?found|does not exist|denied|forbidden|unauthorized|not authorized|no basic auth|no such image|manifest unknown|no matching manifest|invalid reference/i;

/** Reads Batch's record of a job, from an event or from DescribeJobs. */
export function reportOf(detail: JobDetail): JobReport {
  const [id = "", node] = detail.jobId?.split("#") ?? [];
  const phase = PHASES[detail.status ?? ""] ?? "pending";
  return {
    id,
    node: node === undefined ? undefined : Number(node),
    name: detail.jobName ?? "",
    phase,
    state: detail.status ?? "",
    reason: detail.statusReason,
    createdAt: detail.createdAt,
    startedAt: detail.startedAt,
    endedAt: detail.stoppedAt,
    logStream: detail.container?.logStreamName ?? detail.attempts?.at(-1)?.container?.logStreamName,
    ending: phase === "ended" ? endingOf(detail) : undefined,
  };
}

/** The order matters: a timeout and a lost host can both show exit code 137. */
function endingOf(detail: JobDetail): Ending {
  const container = { ...detail.attempts?.at(-1)?.container, ...detail.container };
  const exitCode = container.exitCode ?? undefined;
  const statusReason = (detail.statusReason ?? "").slice(0, MOST_REASON_CHARACTERS);
  const containerReason = (container.reason ?? "").slice(0, MOST_REASON_CHARACTERS);
  const failed = (reason: string, cause?: Outcome["cause"]): Outcome => ({ status: "failed", cause, reason, exitCode });

  if (statusReason.startsWith("Host EC2")) return failed(`its host was lost: ${statusReason}`, "lost-host");
  if (statusReason.startsWith("Job attempt duration exceeded")) {
    return { status: "timed-out", reason: "it ran past its timeout", exitCode };
  }
  if (statusReason.includes("JobStateTimeLimit")) return failed(`Batch cannot place it: ${statusReason}`, "refused");
  if (detail.status === "FAILED" && (detail.isTerminated || detail.isCancelled)) {
    return { status: "cancelled", reason: `its job was terminated: ${statusReason}`, exitCode };
  }
  const hasExited = statusReason.startsWith("Essential container");
  // ECS also blames memory when only a child was killed, and the job went on to finish.
  if (exitCode === 0 && (detail.status === "SUCCEEDED" || hasExited)) return { status: "succeeded", exitCode };
  if (containerReason.includes("OutOfMemoryError")) return failed("it ran out of memory", "out-of-memory");
  if (detail.status === "SUCCEEDED") {
    // The record of a whole multi-node job has no container. Its main node's has, and that one counts.
    if (detail.nodeProperties) return { status: "succeeded", exitCode: 0 };
    if (exitCode === undefined) return failed("its host was lost: the job left no exit code", "lost-host");
  }
  const fault = [containerReason, statusReason].find((reason) => HOST_FAULT.test(reason));
  if (exitCode === undefined && fault && !LASTING_FAULT.test(fault)) {
    if (hasExited || detail.startedAt !== undefined) return failed(`it ran, but its exit code was lost: ${fault}`);
    return { ...failed(`its host could not start it: ${fault}`, "lost-host"), neverStarted: true };
  }
  if (exitCode === undefined || exitCode === 0)
    return failed(containerReason || statusReason || "it left no exit code");
  return { status: "exited", exitCode, reason: containerReason || undefined };
}
