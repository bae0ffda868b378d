import type { JobDetail } from "@aws-sdk/client-batch";
import { messageOf } from "../../contract/errors.ts";
import { MINUTE } from "../../contract/units.ts";
import type { Job } from "../../rules/jobs/job.ts";
import { findCopy, hasOpenIntent } from "../../rules/jobs/job.ts";
import { adopt, observe } from "../../rules/jobs/observe.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";

/** Batch may leave out a job that it has only just taken. One that it has not known for this long is gone. */
const MISSING_FOR = 30 * MINUTE;
const IDS_PER_CALL = 100;

/** What Batch said about some runs' jobs. What it was not asked, or failed to answer, is simply absent. */
export interface Poll {
  at: number;
  /** By job name, the ids that a look-up found. */
  byName: Map<string, string[]>;
  /** By id; undefined where Batch answered without that job. */
  details: Map<string, JobDetail | undefined>;
}

/** The pull that stands in for lost events. A failed poll is not a failed job, so this never throws. */
export async function pollJobs(
  context: Context,
  runs: Run[],
  failed = (error: unknown): void => context.log.warn(`could not poll at Batch: ${messageOf(error)}`),
): Promise<Poll> {
  const poll: Poll = { at: context.clock.now(), byName: new Map(), details: new Map() };
  const ids: string[] = [];
  for (const run of runs) {
    for (const job of openAttempt(run)?.jobs ?? []) {
      // A submit that was written off may still turn up as a twin.
      if (job.sent > job.copies.length) await lookUp(context, job, poll).catch(failed);
      const live = job.copies.filter((copy) => !copy.outcome).map((copy) => copy.id);
      const found = poll.byName.get(job.name)?.filter((id) => !findCopy(job, id)) ?? [];
      // The whole comes before its nodes, so that when it has ended their records are at least as new.
      ids.push(...[...live, ...found].flatMap((id) => [id, ...nodeIdsOf(run, id)]));
    }
  }
  for (let start = 0; start < ids.length; start += IDS_PER_CALL) {
    await describe(context, ids.slice(start, start + IDS_PER_CALL), poll).catch(failed);
  }
  return poll;
}

function nodeIdsOf(run: Run, jobId: string): string[] {
  return Array.from({ length: run.given.nodes ?? 0 }, (_, node) => `${jobId}#${node}`);
}

async function lookUp({ batch }: Context, job: Job, poll: Poll): Promise<void> {
  const filters = [{ name: "JOB_NAME", values: [job.name] }];
  const { jobSummaryList = [] } = await batch.listJobs({ jobQueue: job.queue, filters });
  const oldestFirst = jobSummaryList.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0));
  poll.byName.set(
    job.name,
    oldestFirst.flatMap(({ jobId }) => (jobId && !jobId.includes("#") ? [jobId] : [])),
  );
}

async function describe({ batch }: Context, ids: string[], poll: Poll): Promise<void> {
  const { jobs = [] } = await batch.describeJobs({ jobs: ids });
  const byId = new Map(jobs.map((detail) => [detail.jobId, detail]));
  for (const id of ids) poll.details.set(id, byId.get(id));
}

/** Records a poll on a run, exactly as the events would have. */
export function applyPoll(run: Run, poll: Poll, now: number): void {
  for (const job of openAttempt(run)?.jobs ?? []) {
    const found = poll.byName.get(job.name);
    for (const id of found ?? []) adopt(job, id);
    if (found && hasOpenIntent(job) && poll.at >= (job.intentUntil ?? 0)) {
      Object.assign(job, { intentUntil: undefined, readyAt: now });
    }
    for (const copy of job.copies.filter(({ id, outcome }) => !outcome && poll.details.has(id))) {
      const nodeIds = nodeIdsOf(run, copy.id);
      if (!nodeIds.every((id) => poll.details.has(id))) continue;
      for (const id of [...nodeIds, copy.id]) {
        const detail = poll.details.get(id);
        if (detail) observe(run, { ...detail, jobName: job.name }, now);
      }
      if (poll.details.get(copy.id)) continue;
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
}
