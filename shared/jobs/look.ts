import type { JobDetail } from "@aws-sdk/client-batch";
import type { Context } from "../context.ts";
import { messageOf } from "../errors.ts";
import { openAttempt, type Run } from "../runs/run.ts";
import { MINUTE } from "../units.ts";
import type { Job } from "./job.ts";
import { findCopy, hasOpenIntent } from "./job.ts";
import { adopt, observe } from "./observe.ts";

/** Batch may leave out a job that it has only just taken. One that it has not known for this long is gone. */
const MISSING_FOR = 30 * MINUTE;
const IDS_PER_CALL = 100;

/** What Batch said about some runs' jobs. What it was not asked, or failed to answer, is simply absent. */
export interface Look {
  at: number;
  /** By job name, the ids that a look-up found. */
  byName: Map<string, string[]>;
  /** By id; undefined where Batch answered without that job. */
  details: Map<string, JobDetail | undefined>;
}

/** The pull that stands in for lost events. A failed look is not a failed job, so this never throws. */
export async function lookAtJobs(
  context: Context,
  runs: Run[],
  failed = (error: unknown): void => context.log.warn(`could not look at Batch: ${messageOf(error)}`),
): Promise<Look> {
  const look: Look = { at: context.clock.now(), byName: new Map(), details: new Map() };
  const ids: string[] = [];
  for (const run of runs) {
    for (const job of openAttempt(run)?.jobs ?? []) {
      // A submit that was written off may still turn up as a twin.
      if (job.sent > job.copies.length) await lookUp(context, job, look).catch(failed);
      const live = job.copies.filter((copy) => !copy.outcome).map((copy) => copy.id);
      const found = look.byName.get(job.name)?.filter((id) => !findCopy(job, id)) ?? [];
      // The whole comes before its nodes, so that when it has ended their records are at least as new.
      ids.push(...[...live, ...found].flatMap((id) => [id, ...nodeIdsOf(run, id)]));
    }
  }
  for (let start = 0; start < ids.length; start += IDS_PER_CALL) {
    await describe(context, ids.slice(start, start + IDS_PER_CALL), look).catch(failed);
  }
  return look;
}

function nodeIdsOf(run: Run, jobId: string): string[] {
  return Array.from({ length: run.given.nodes ?? 0 }, (_, node) => `${jobId}#${node}`);
}

async function lookUp({ batch }: Context, job: Job, look: Look): Promise<void> {
  const filters = [{ name: "JOB_NAME", values: [job.name] }];
  const { jobSummaryList = [] } = await batch.listJobs({ jobQueue: job.queue, filters });
  const oldestFirst = jobSummaryList.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0));
  look.byName.set(
    job.name,
    oldestFirst.flatMap(({ jobId }) => (jobId && !jobId.includes("#") ? [jobId] : [])),
  );
}

async function describe({ batch }: Context, ids: string[], look: Look): Promise<void> {
  const { jobs = [] } = await batch.describeJobs({ jobs: ids });
  const byId = new Map(jobs.map((detail) => [detail.jobId, detail]));
  for (const id of ids) look.details.set(id, byId.get(id));
}

/** Records a look on a run, exactly as the events would have. */
export function applyLook(run: Run, look: Look, now: number): void {
  for (const job of openAttempt(run)?.jobs ?? []) {
    const found = look.byName.get(job.name);
    for (const id of found ?? []) adopt(job, id);
    if (found && hasOpenIntent(job) && look.at >= (job.intentUntil ?? 0)) {
      Object.assign(job, { intentUntil: undefined, readyAt: now });
    }
    for (const copy of job.copies.filter(({ id, outcome }) => !outcome && look.details.has(id))) {
      const nodeIds = nodeIdsOf(run, copy.id);
      if (!nodeIds.every((id) => look.details.has(id))) continue;
      for (const id of [...nodeIds, copy.id]) {
        const detail = look.details.get(id);
        if (detail) observe(run, { ...detail, jobName: job.name }, now);
      }
      if (look.details.get(copy.id)) continue;
      copy.missingSince ??= look.at;
      if (look.at - copy.missingSince < MISSING_FOR) continue;
      copy.endedAt = now;
      copy.outcome = {
        status: "failed",
        cause: "lost-host",
        reason: "its host was lost: Batch no longer knows its job",
      };
    }
  }
}
