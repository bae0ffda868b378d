import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import { IDS_PER_OBSERVE } from "../../ports/executor.ts";
import { findCopy, streamOf } from "../../rules/jobs/job.ts";
import { nodeIdsOf, type Poll } from "../../rules/jobs/observe.ts";
import { stallDeadline } from "../../rules/runs/attempt.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";

/** The pull that stands in for lost events. A failed poll is not a failed job, so this never throws. */
export async function pollJobs(
  context: Context,
  runs: Run[],
  failed: (error: unknown) => undefined = (error) => void context.log.warn(`could not poll Batch: ${messageOf(error)}`),
): Promise<Poll> {
  const poll: Poll = { at: context.clock.now(), byName: new Map(), reports: new Map(), outputs: new Map() };
  const ids: string[] = [];
  for (const run of runs) {
    for (const job of openAttempt(run)?.jobs.filter(({ remote }) => !remote) ?? []) {
      // A submit that was written off may still turn up as a twin.
      if (job.sent > job.copies.length) {
        await context.executor
          .findByName(job.name, job.queue)
          .then((found) => poll.byName.set(job.name, found), failed);
      }
      const live = job.copies.filter((copy) => !copy.outcome).map((copy) => copy.id);
      const found = poll.byName.get(job.name)?.filter((id) => !findCopy(job, id)) ?? [];
      // The whole comes before its nodes, so that when it has ended their records are at least as new.
      ids.push(...[...live, ...found].flatMap((id) => [id, ...nodeIdsOf(run, id)]));
    }
  }
  for (let start = 0; start < ids.length; start += IDS_PER_OBSERVE) {
    const asked = ids.slice(start, start + IDS_PER_OBSERVE);
    const reports = await context.executor.observe(asked).catch(failed);
    for (const id of reports ? asked : []) poll.reports.set(id, reports?.get(id));
  }
  return poll;
}

/** Adds to a poll when these runs last wrote anything, for those that may have been silent for too long. */
export async function pollOutputs(context: Context, runs: Run[], poll: Poll): Promise<void> {
  const look = async (run: Run): Promise<void> => {
    const jobs = openAttempt(run)?.jobs ?? [];
    const nodes = Array.from({ length: run.given.nodes ?? 1 }, (_, node) => node);
    const streams = jobs.flatMap((job) => nodes.flatMap((node) => streamOf(job, node) ?? []));
    try {
      const times = await pMap(streams, (stream) => context.executor.lastOutputAt(stream), { concurrency: 4 });
      if (streams.length > 0) poll.outputs.set(jobs[0]?.name ?? "", Math.max(...times));
    } catch (error) {
      context.log.warn(`run ${run.id}: could not read its log: ${messageOf(error)}`, { runId: run.id });
    }
  };
  const silent = runs.filter((run) => poll.at >= (stallDeadline(run) ?? Number.POSITIVE_INFINITY));
  await pMap(silent, look, { concurrency: 4 });
}
