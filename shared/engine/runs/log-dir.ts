import { messageOf } from "../../contract/errors.ts";
import { HOST_FILES_BUCKET } from "../../contract/settings.ts";
import { formatInstant } from "../../contract/units.ts";
import { outcomeOf, streamOf } from "../../rules/jobs/job.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";
import { logPrefix } from "../../rules/spec/launch.ts";
import type { Context } from "../context.ts";
import { allAttempts } from "./store.ts";

/** A copy from CloudWatch passes through a Lambda's memory. */
const MOST_COPIED_CHARACTERS = 32 * 1024 * 1024;

/**
 * Saves an ended run's event history in its `logDir`, and on S3 its output too; a host writes the output itself.
 * A failure is only logged, since a run's end depends on nothing optional. False asks for the reconciler's time.
 */
export async function saveLogs(context: Context, run: Run): Promise<boolean> {
  const { logDir, nodes } = run.given;
  if (logDir === undefined) return true;
  const isOnS3 = logDir.startsWith("s3://");
  if (isOnS3 && !context.allowance.background) return false;
  try {
    const attempts = await allAttempts(context, run);
    await save(context, `${logPrefix(logDir, run.id, { rank: 0 })}.log`, historyOf(run, attempts));
    if (!isOnS3) return true;
    const files = new Map<string, string[]>();
    for (const job of attempts.flatMap((attempt) => attempt.jobs)) {
      for (let node = 0; node < (nodes ?? 1); node++) {
        const file = `${logPrefix(logDir, run.id, job)}${nodes ? `.${node}` : ""}.out`;
        const stream = streamOf(job, node);
        if (stream) files.set(file, [...(files.get(file) ?? []), stream]);
      }
    }
    for (const [file, streams] of files) await save(context, file, await readWhole(context, streams));
  } catch (error) {
    context.log.error(`run ${run.id}: could not save its logs in ${logDir}: ${messageOf(error)}`, { runId: run.id });
  }
  return true;
}

async function save(context: Context, location: string, Body: string): Promise<void> {
  const [, Bucket = HOST_FILES_BUCKET, Key = location] = /^s3:\/\/([^/]+)\/(.*)$/s.exec(location) ?? [];
  await context.s3.putObject({ Bucket, Key, Body, ContentType: "text/plain; charset=utf-8" });
}

async function readWhole(context: Context, streams: string[]): Promise<string> {
  let whole = "";
  for (const stream of streams) {
    let page = await context.executor.readLog(stream, undefined);
    for (whole += page.text; page.more; whole += page.text) {
      if (whole.length > MOST_COPIED_CHARACTERS || !context.allowance.spend()) {
        return `${whole}[The copy ends here. The rest is in CloudWatch Logs, stream ${stream}.]\n`;
      }
      page = await context.executor.readLog(stream, page.token);
    }
  }
  return whole;
}

function historyOf(run: Run, attempts: Attempt[]): string {
  const because = (reason: string | undefined): string => (reason ? `: ${reason}` : "");
  const events: [number | undefined, string][] = [[run.createdAt, `run ${run.id} submitted`]];
  for (const { number, slots, group, grantedAt, jobs, verdict, endedAt } of attempts) {
    events.push([grantedAt, `attempt ${number} got slot ${slots.join(", ")} of group ${group}`]);
    for (const job of jobs) {
      const [copy] = job.copies;
      const outcome = outcomeOf(job);
      const what = `job ${copy?.id}${job.party === undefined ? "" : ` (${job.party}, rank ${job.rank})`}`;
      events.push(
        [copy?.startedAt, `${what} started`],
        [copy?.endedAt, `${what} ${outcome?.status}${because(outcome?.reason)}`],
      );
    }
    events.push([endedAt, `attempt ${number} ${verdict?.status}${because(verdict?.reason)}`]);
  }
  events.push([run.endedAt, `run ${run.id} ${run.status}${because(run.reason)}`]);
  return events.map(([at, what]) => (at === undefined ? "" : `${formatInstant(at)} ${what}\n`)).join("");
}
