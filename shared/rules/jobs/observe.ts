import type { JobDetail } from "@aws-sdk/client-batch";
import { openAttempt, type Run } from "../runs/run.ts";
import { mergeSpecs } from "../spec/merge.ts";
import type { BatchJob, Job, Observation } from "./job.ts";
import { findCopy } from "./job.ts";
import { readOutcome } from "./outcome.ts";

export function hasEnded(detail: Pick<JobDetail, "status">): boolean {
  return detail.status === "SUCCEEDED" || detail.status === "FAILED";
}

export function findJob(run: Run, name: string | undefined): Job | undefined {
  return openAttempt(run)?.jobs.find((job) => job.name === name);
}

export function adopt(job: Job, id: string): BatchJob {
  const known = findCopy(job, id);
  if (known) return known;
  const copy = { id };
  job.copies.push(copy);
  return copy;
}

/**
 * Records what Batch says about one of the open attempt's jobs, from an event or a poll. Facts are only ever added, so
 * records may come late, twice and in any order. One about an earlier attempt changes nothing.
 */
export function observe(run: Run, detail: JobDetail, now: number): void {
  const job = findJob(run, detail.jobName);
  const [id, node] = detail.jobId?.split("#") ?? [];
  if (!job || !id) return;
  const copy = adopt(job, id);
  delete copy.missingSince;
  let observation: Observation = copy;
  if (node !== undefined) {
    observation = copy.nodes?.[Number(node)] ?? {};
    copy.nodes = { ...copy.nodes, [Number(node)]: observation };
  }
  if (observation.outcome) return;

  if (detail.status === "RUNNING" || hasEnded(detail)) {
    observation.startedAt ??= detail.startedAt ?? (detail.status === "RUNNING" ? now : undefined);
    observation.logStream ??= detail.container?.logStreamName ?? detail.attempts?.at(-1)?.container?.logStreamName;
    copy.startedAt ??= observation.startedAt;
  }
  if (hasEnded(detail)) {
    observation.endedAt = detail.stoppedAt ?? now;
    observation.outcome = readOutcome(detail, mergeSpecs(run.given, run.given.parties?.[job.party ?? ""]));
  }
}
