import type { JobDetail } from "@aws-sdk/client-batch";
import { jobNamePrefix, RUN_PARAMETER } from "../contract/protocol.ts";
import { RUN_ID } from "../contract/schema/fields.ts";
import type { Context } from "../engine/context.ts";
import { applyPoll, pollJobs } from "../engine/jobs/poll.ts";
import { terminateIfStray } from "../engine/jobs/terminate.ts";
import { advance } from "../engine/runs/commit.ts";
import { readRun } from "../engine/runs/store.ts";
import { adopt, findJob, hasEnded, observe } from "../rules/jobs/observe.ts";

/** Handles a "Batch Job State Change". Events may be late, repeated and out of order. */
export async function onJobEvent(context: Context, detail: JobDetail): Promise<void> {
  const runId = detail.parameters?.[RUN_PARAMETER] ?? "";
  const [jobId] = detail.jobId?.split("#") ?? [];
  if (!jobId || !RUN_ID.test(runId) || !detail.jobName?.startsWith(jobNamePrefix(context.settings.deployment))) return;

  const stored = await readRun(context, runId);
  const job = stored && findJob(stored.value, detail.jobName);
  if (stored && job && stored.value.given.nodes !== undefined && hasEnded(detail)) {
    // One node's end means nothing without the others': Batch stops the children when the main node has finished.
    const seen = structuredClone(stored.value);
    adopt(findJob(seen, job.name) ?? job, jobId);
    const poll = await pollJobs(context, [seen]);
    await advance(context, stored, (draft, { now }) => {
      const open = findJob(draft, job.name);
      if (open) adopt(open, jobId);
      applyPoll(draft, poll, now);
    });
    return;
  }

  const run =
    stored && job ? await advance(context, stored, (draft, { now }) => observe(draft, detail, now)) : stored?.value;
  if (!hasEnded(detail)) await terminateIfStray(context, run, jobId);
}
