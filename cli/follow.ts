import pMap from "p-map";
import { SlotwiseError } from "../client/errors.ts";
import type { AttemptView, Client, EntryView, LogChunk, LogOptions, RunView } from "../client/index.ts";
import { unknownName } from "../shared/contract/errors.ts";
import { isEnded, isFailure } from "../shared/contract/schema/status.ts";
import { markFailed } from "./exit.ts";
import { invocation, type Output } from "./invocation.ts";
import { CLEAR_LINE, colours, isTerminal, note, safe, warn } from "./output.ts";
import { interruptionNotice } from "./views/attempt.ts";
import { progressLine } from "./views/progress.ts";
import { TerminalLog } from "./views/terminal-log.ts";

export const REQUESTS_AT_ONCE = 8;

function tellOfOutage(): void {
  warn("the scheduler is not answering. Jobs go on meanwhile; trying again for two minutes.");
}

function tellOfSilence({ message }: Error): void {
  warn(`${message}. Its job may go on meanwhile; waiting for it.`);
}

function tellOfInterruption(attempt: AttemptView, run: RunView): void {
  const notice = interruptionNotice(attempt, run);
  // A progress bar may be on the line.
  if (notice) note((isTerminal(invocation().stderr) ? CLEAR_LINE : "") + safe(notice));
}

/** Tells of the attempts that have been interrupted between two looks at a run. */
function tellOfInterruptions(before: EntryView | undefined, after: EntryView): void {
  if (before?.kind !== "run" || after.kind !== "run") return;
  const ended = ({ attempts }: RunView) => attempts.filter(({ status }) => isEnded(status));
  const known = ended(before).at(-1)?.number ?? 0;
  for (const attempt of ended(after)) if (attempt.number > known) tellOfInterruption(attempt, after);
}

/**
 * Waits for all to end, with a progress bar on a terminal. Any that did not succeed makes the exit status 1.
 * `afterLogs` is for runs whose logs were followed, which has told of their attempts.
 */
export async function waitForAll(
  client: Client,
  entries: EntryView[],
  { afterLogs = false } = {},
): Promise<EntryView[]> {
  const { stderr } = invocation();
  const latest = new Map(entries.map((entry) => [entry.id, entry]));
  const draw = (line: string) => isTerminal(stderr) && stderr.write(CLEAR_LINE + line);
  const onProgress = (entry: EntryView) => {
    if (!afterLogs) tellOfInterruptions(latest.get(entry.id), entry);
    latest.set(entry.id, entry);
  };
  const ticker = isTerminal(stderr)
    ? setInterval(() => draw(progressLine(latest.values(), stderr.columns || 80)), 200)
    : undefined;
  let told = false;
  const onOutage = () => {
    draw("");
    if (!told) tellOfOutage();
    told = true;
  };
  const stop = new AbortController();
  try {
    const live = entries.filter(({ status }) => !isEnded(status));
    const wait = ({ id }: EntryView) => client.runs.wait(id, { onProgress, onOutage, signal: stop.signal });
    await pMap(live, wait, { concurrency: REQUESTS_AT_ONCE });
  } finally {
    stop.abort();
    clearInterval(ticker);
    draw("");
  }
  const ended = [...latest.values()];
  if (ended.some(({ status }) => isFailure(status))) markFailed();
  return ended;
}

export interface RunLogChunk extends LogChunk {
  id: string;
}

export interface LogsOptions extends LogOptions {
  /** A log that a peer does not give is then only a warning. Otherwise it fails the command. */
  isBestEffort?: boolean;
}

/** A run's log, or those of a sweep's or pipeline's runs, one whole log after another. */
export async function* logsOf(client: Client, entry: EntryView, options: LogsOptions): AsyncGenerator<RunLogChunk> {
  const { party } = options;
  const parties = new Set<string>();
  for await (const run of entry.kind === "run" ? [entry] : client.runs.iterate({ id: entry.id })) {
    if (run.kind !== "run") continue;
    for (const name of Object.keys(run.spec.parties ?? {})) parties.add(name);
    const mayStart = options.follow && !isEnded(run.status);
    const hasLog = run.attempts.length >= (options.attempt ?? 1) || (mayStart && options.attempt === undefined);
    if (run !== entry && (!hasLog || (party && !run.spec.parties?.[party]))) continue;
    const told = { onOutage: tellOfOutage, onAttemptEnd: tellOfInterruption, onPeerSilence: tellOfSilence };
    try {
      for await (const chunk of client.runs.logs(run.id, { ...options, ...told })) yield { id: run.id, ...chunk };
    } catch (error) {
      const canGoOn = options.isBestEffort || run !== entry;
      if (!(canGoOn && error instanceof SlotwiseError && error.liesWithPeer)) throw error;
      warn(`the log of ${run.id} cannot be read: ${error.message}`);
      if (!options.isBestEffort) markFailed();
    }
  }
  if (party && !parties.has(party)) throw unknownName("party name", party, [...parties]);
}

/** Writes logs exactly, or to a terminal safely. Where another run or attempt begins is said on stderr. */
export async function writeLogs(asked: string, chunks: AsyncIterable<RunLogChunk>, output: Output): Promise<void> {
  const newLog = () => new TerminalLog(output.isTTY === true);
  let log = newLog();
  let last: RunLogChunk | undefined;
  try {
    for await (const chunk of chunks) {
      if (chunk.id !== (last?.id ?? asked) || chunk.attempt !== (last ?? chunk).attempt) {
        output.write(log.finish());
        log = newLog();
        note(colours(invocation().stderr).dim(`── ${chunk.id}, attempt ${chunk.attempt} ──`));
      }
      last = chunk;
      // A slow reader holds back the next page, so that a long log does not pile up in memory.
      if (output.write(log.filter(chunk.text, chunk.times)) === false) {
        await new Promise<void>((resolve) => (output.once ? output.once("drain", resolve) : resolve()));
      }
    }
  } finally {
    output.write(log.finish());
  }
}
