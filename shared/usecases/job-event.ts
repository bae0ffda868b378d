import { jobNamePrefix } from "../contract/protocol.ts";
import { RUN_ID } from "../contract/schema/fields.ts";
import type { Context } from "../engine/context.ts";
import { pollJobs } from "../engine/jobs/poll.ts";
import { terminateIfStray } from "../engine/jobs/terminate.ts";
import { followLogs } from "../engine/results/follow.ts";
import { advance } from "../engine/runs/commit.ts";
import { readRun } from "../engine/runs/store.ts";
import { adopt, applyPoll, findJob, observe } from "../rules/jobs/observe.ts";
import type { JobReport } from "../rules/jobs/report.ts";

/** Handles the news that a job has changed state. Events may be late, repeated and out of order. */
export async function onJobEvent(context: Context, runId: string, report: JobReport): Promise<void> {
  const { id: jobId, name, ending } = report;
  if (!jobId || !RUN_ID.test(runId) || !name.startsWith(jobNamePrefix(context.settings.deployment))) return;

  const stored = await readRun(context, runId);
  const job = stored && findJob(stored.value, name);
  if (stored && job && stored.value.given.nodes !== undefined && ending) {
    // One node's end means nothing without the others': Batch stops the children when the main node has finished.
    const seen = structuredClone(stored.value);
    adopt(findJob(seen, job.name) ?? job, jobId);
    const poll = await pollJobs(context, [seen]);
    await followLogs(context, [seen], poll.reports.values());
    await advance(context, stored, (draft, { now }) => {
      const open = findJob(draft, job.name);
      if (open) adopt(open, jobId);
      applyPoll(draft, poll, now);
    });
    return;
  }

  if (stored && job) await followLogs(context, [stored.value], [report]);
  const run =
    stored && job ? await advance(context, stored, (draft, { now }) => observe(draft, report, now)) : stored?.value;
  if (!ending) await terminateIfStray(context, run, jobId);
}
