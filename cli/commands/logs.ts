import type { Command } from "commander";
import type { EntryView, LogOptions } from "../../client/index.ts";
import { logRoutes } from "../../shared/contract/api/log-routes.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { connect } from "../connect.ts";
import { logsOf, type RunLogChunk, writeLogs } from "../follow.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, print, printJson, safe, wantsJson } from "../output.ts";
import { readId } from "../selection.ts";
import { parser } from "../values.ts";

export function register(program: Command): void {
  const fields = logRoutes.getLogs.query.shape;
  program
    .command("logs")
    .description("Print a run's output")
    .argument("<id>", "A run, or a sweep or pipeline for each of its runs in turn", readId)
    .option("-f, --follow", "Wait for it to start, and go on through retries and preemptions until it ends")
    .option("-n, --tail <n>", "Only the last lines, this many", parser("--tail", fields.tail))
    .option("-t, --timestamps", 'Start each line with when it began, in UTC, or with "-" where that is not known')
    .option("--attempt <n>", "This attempt (default: the latest)", parser("--attempt", fields.attempt))
    .option("--party <name>", "This party (default: the first that runs here)", parser("--party", fields.party))
    .option("--rank <n>", "This replica or node (default: 0)", parser("--rank", fields.rank))
    .addHelpText("after", examples("logs 42 --follow --tail 20", "logs 42.train --attempt 1 --party host --rank 1"))
    .action(async (id: string, { follow, tail, timestamps, attempt, party, rank }: LogOptions) => {
      const client = connect();
      const entry = await client.runs.get(id, { fold: true });
      const chunks = logsOf(client, entry, { follow, tail, timestamps, attempt, party, rank });
      if (!wantsJson()) {
        tellOfNoLog(entry, follow);
        if (party === undefined && rank === undefined) tellOfOtherJobs(entry);
        tellOfPeer(entry, attempt, party);
        await writeLogs(id, chunks, invocation().stdout);
      } else if (follow) for await (const chunk of chunks) print(safe(JSON.stringify(chunk)));
      else printJson(await gather(entry, chunks, attempt));
    });
}

function tellOfNoLog(entry: EntryView, follow = false): void {
  if (entry.kind !== "run" || entry.attempts.length > 0) return;
  const { id, status } = entry;
  if (isEnded(status)) note(`${id} ended as ${status} before it started, so it has no log.`);
  else note(`${id} is ${status}. ${follow ? "Waiting for it to start." : "--follow waits for its log."}`);
}

function tellOfPeer(entry: EntryView, attempt: number | undefined, party: string | undefined): void {
  const { jobs = [] } =
    (entry.kind === "run" && entry.attempts.findLast(({ number }) => number === (attempt ?? number))) || {};
  const job =
    party === undefined ? (jobs.find(({ at }) => !at) ?? jobs[0]) : jobs.findLast((each) => each.party === party);
  if (!job?.at) return;
  const silence = job.silentSince ? `, which has been silent since ${job.silentSince}` : "";
  note(safe(`This log is at the peer ${job.at}${job.remoteId ? ` (run ${job.remoteId} there)` : ""}${silence}.`));
}

function tellOfOtherJobs(entry: EntryView): void {
  const jobs = entry.kind === "run" ? (entry.attempts.at(-1)?.jobs.length ?? 0) : 0;
  if (jobs > 1) note(`This is one of ${jobs} jobs; --party and --rank pick another.`);
}

async function gather(entry: EntryView, chunks: AsyncIterable<RunLogChunk>, attempt?: number): Promise<unknown> {
  const logs = new Map<string, RunLogChunk>();
  for await (const chunk of chunks) {
    const log = logs.get(chunk.id);
    if (!log) logs.set(chunk.id, chunk);
    else {
      log.text += chunk.text;
      log.times?.push(...(chunk.times ?? []));
    }
  }
  const { id } = entry;
  if (entry.kind !== "run") return { id, runs: [...logs.values()] };
  return logs.get(id) ?? { id, attempt: attempt ?? entry.attempts.at(-1)?.number ?? null, text: "" };
}
