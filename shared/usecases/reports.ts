import { MINUTE, SECOND } from "../contract/units.ts";
import type { Context } from "../engine/context.ts";
import { type Writer, writers } from "../engine/results/follow.ts";
import { recordReports } from "../engine/results/record.ts";
import { allAttempts, readRun } from "../engine/runs/store.ts";
import { streamKey } from "../ports/keys.ts";
import { type LogLine, reportsIn } from "../rules/results/report-line.ts";
import type { Attempt } from "../rules/runs/run.ts";

export interface Delivery {
  stream: string;
  lines: LogLine[];
  /** When the first of them was printed. */
  printedAt: number;
  writer?: Writer;
}

/** A job's first lines can overtake the news that it runs. If that takes longer, they are read at its end. */
const PAUSES = [1, 2, 4, 8].map((seconds) => seconds * SECOND);
const NEWS_TAKES = MINUTE;

/** Handles lines of a job's log that may hold reports. They may be late, repeated and out of order. */
export async function onLogLines(context: Context, delivery: Delivery): Promise<void> {
  const writer = delivery.writer ?? (await findWriter(context, delivery));
  const run = writer && (await readRun(context, writer.run))?.value;
  if (!run) return;
  const hasJob = ({ jobs }: Attempt): boolean => jobs.some(({ name }) => name === writer.job);
  const attempt = run.attempts.find(hasJob) ?? (await allAttempts(context, run)).find(hasJob);
  const position = attempt?.jobs.findIndex(({ name, rank }) => name === writer.job && rank === 0) ?? -1;
  if (!attempt || position < 0) return;
  await recordReports(context, run.id, reportsIn(delivery.lines, attempt.number, position));
}

async function findWriter(context: Context, { stream, printedAt }: Delivery): Promise<Writer | null | undefined> {
  const read = async () => (await writers.get(context, streamKey(stream)))?.value;
  let writer = await read();
  for (const pause of PAUSES) {
    if (writer !== undefined || context.clock.now() - printedAt > NEWS_TAKES) break;
    await context.clock.sleep(pause);
    writer = await read();
  }
  return writer;
}
