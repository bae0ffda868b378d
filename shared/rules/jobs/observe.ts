import { formatDuration, MINUTE } from "../../contract/units.ts";
import { stallDeadline } from "../runs/attempt.ts";
import { openAttempt, type Run } from "../runs/run.ts";
import { mergeSpecs } from "../spec/merge.ts";
import { findCopy, hasOpenIntent, type Job, type JobCopy, type Observation } from "./job.ts";
import { outcomeFor } from "./outcome.ts";
import { type JobReport, nodeId } from "./report.ts";

export function findJob(run: Run, name: string | undefined): Job | undefined {
  return openAttempt(run)?.jobs.find((job) => job.name === name);
}

export function adopt(job: Job, id: string): JobCopy {
  const known = findCopy(job, id);
  if (known) return known;
  const copy = { id };
  job.copies.push(copy);
  return copy;
}

/**
 * Records what the executor says about one of the open attempt's jobs, from an event or a poll. Facts are only ever
 * added, so reports may come late, twice and in any order. One about an earlier attempt changes nothing.
 */
export function observe(run: Run, report: JobReport, now: number): void {
  const { id, node, phase, ending } = report;
  const job = findJob(run, report.name);
  if (!job || !id) return;
  const copy = adopt(job, id);
  delete copy.missingSince;
  let observation: Observation = copy;
  if (node !== undefined) {
    observation = copy.nodes?.[node] ?? {};
    copy.nodes = { ...copy.nodes, [node]: observation };
  }
  if (observation.outcome) return;
  if (phase === "running" || ending) {
    observation.startedAt ??= report.startedAt ?? (ending ? undefined : now);
    observation.logStream ??= report.logStream;
    copy.startedAt ??= observation.startedAt;
  }
  if (ending) {
    observation.endedAt = report.endedAt ?? now;
    observation.outcome = outcomeFor(ending, mergeSpecs(run.given, run.given.parties?.[job.party ?? ""]));
  }
}

/** Batch may leave out a job that it has only just taken. One that it has not known for this long is gone. */
const MISSING_FOR = 30 * MINUTE;

/** What Batch said about some runs' jobs. What it was not asked, or failed to answer, is simply absent. */
export interface Poll {
  at: number;
  /** By job name, the ids that a look-up found. */
  byName: Map<string, string[]>;
  /** By id; undefined where Batch answered without that job. */
  reports: Map<string, JobReport | undefined>;
  /** By the name of an attempt's first job: when any of its jobs last wrote, or 0. Only where a stall was possible. */
  outputs: Map<string, number>;
}

export function nodeIdsOf(run: Run, jobId: string): string[] {
  return Array.from({ length: run.given.nodes ?? 0 }, (_, node) => nodeId(jobId, node));
}

/** Records a poll on a run, exactly as the events would have. */
export function applyPoll(run: Run, poll: Poll, now: number): void {
  for (const job of openAttempt(run)?.jobs ?? []) {
    const found = poll.byName.get(job.name);
    for (const id of found ?? []) adopt(job, id);
    if (found && hasOpenIntent(job) && poll.at >= (job.intentUntil ?? 0)) {
      Object.assign(job, { intentUntil: undefined, readyAt: now });
    }
    for (const copy of job.copies.filter(({ id, outcome }) => !outcome && poll.reports.has(id))) {
      const nodeIds = nodeIdsOf(run, copy.id);
      if (!nodeIds.every((id) => poll.reports.has(id))) continue;
      for (const id of [...nodeIds, copy.id]) {
        const report = poll.reports.get(id);
        if (report) observe(run, { ...report, name: job.name }, now);
      }
      if (poll.reports.get(copy.id)) continue;
      copy.missingSince ??= poll.at;
      if (poll.at - copy.missingSince < MISSING_FOR) continue;
      copy.endedAt = now;
      copy.outcome = {
        status: "failed",
        cause: "lost-host",
        reason: "its host was lost: Batch no longer knows its job",
      };
    }
  }
  observeOutput(run, poll);
}

/** A stall is judged only here, since only a fresh look at the log can show it. */
function observeOutput(run: Run, { at, outputs }: Poll): void {
  const attempt = openAttempt(run);
  const outputAt = outputs.get(attempt?.jobs[0]?.name ?? "");
  if (!attempt || outputAt === undefined) return;
  attempt.outputAt = Math.max(attempt.outputAt ?? 0, outputAt);
  if (at < (stallDeadline(run) ?? Number.POSITIVE_INFINITY)) return;
  const reason = `it wrote nothing for its stall timeout of ${formatDuration(run.given.stallTimeout ?? 0)}`;
  attempt.verdict = { status: "timed-out", cause: "stall", reason };
}
