import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import { DAY, MINUTE, SECOND } from "../../contract/units.ts";
import { streamKey } from "../../ports/keys.ts";
import { Table } from "../../ports/table.ts";
import { streamOf } from "../../rules/jobs/job.ts";
import type { JobReport } from "../../rules/jobs/report.ts";
import { reportsIn } from "../../rules/results/report-line.ts";
import { openAttempt, type Run, specOf } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { recordReports } from "./record.ts";

/** The job that writes a log stream. */
export interface Writer {
  run: string;
  job: string;
}

/** CloudWatch's deliveries name only the stream. null is for a rank other than 0. A host stores none of these. */
export const writers = new Table<Writer | null>();

/** Lambda gives up on an event long before this. */
const KEPT_AFTER_TIMEOUT = 7 * DAY;
/** CloudWatch scans a log to filter it. What a long one has beyond these pages is left to the subscription. */
const MOST_PAGES = 5;
const LAST_STRETCH = 2 * MINUTE;

/**
 * Comes before the executor's news is recorded on these runs. It notes whose a new stream is, and reads the reports of a
 * job that has ended, so that its results are in before anybody learns of its end.
 */
export async function followLogs(context: Context, runs: Run[], news: Iterable<JobReport | undefined>): Promise<void> {
  const byJob = new Map<string, JobReport[]>();
  for (const each of news) if (each?.logStream) byJob.set(each.name, [...(byJob.get(each.name) ?? []), each]);
  if (byJob.size === 0) return;
  const follow = async (run: Run): Promise<void> => {
    const attempt = openAttempt(run);
    for (const [position, job] of attempt?.jobs.entries() ?? []) {
      const reports = byJob.get(job.name) ?? [];
      // A twin's log is not the job's.
      const { id: ownId, outcome } = job.copies[0] ?? { id: reports[0]?.id };
      for (const { id, node = 0, logStream: stream = "", ending, endedAt = context.clock.now() } of reports) {
        if (!attempt || id !== ownId || outcome) continue;
        const isHeard = node === 0 && job.rank === 0;
        if (!context.settings.hostProcesses && streamOf(job, node) === undefined) {
          const expiresAt = context.clock.now() + specOf(run).timeout * SECOND + KEPT_AFTER_TIMEOUT;
          await writers.put(context, streamKey(stream), isHeard ? { run: run.id, job: job.name } : null, expiresAt);
        }
        if (!ending || !isHeard) continue;
        const log = { run: run.id, stream, attempt: attempt.number, position };
        if (!(await readReports(context, log))) await readReports(context, log, endedAt - LAST_STRETCH);
      }
    }
  };
  await pMap(runs, follow, { concurrency: 4 });
}

interface JobLog {
  run: string;
  stream: string;
  attempt: number;
  position: number;
}

/** Says whether there is no point in reading on. A log that cannot be read must not keep its job from ending. */
async function readReports(context: Context, { run, stream, attempt, position }: JobLog, from?: number) {
  let token: string | undefined;
  for (let pages = 0; pages < MOST_PAGES || context.settings.hostProcesses; pages++) {
    const page = await context.executor.readReports(stream, { from, token }).catch((error: unknown) => {
      context.log.warn(`run ${run}: could not read its log for reports: ${messageOf(error)}`, { runId: run });
    });
    await recordReports(context, run, reportsIn(page?.lines ?? [], attempt, position), { hasEnded: true });
    token = page?.token;
    if (token === undefined) return true;
  }
  return false;
}
