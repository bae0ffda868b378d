import pMap from "p-map";
import type { Client, EntryView, LogChunk, LogOptions } from "../client/index.ts";
import { unknownName } from "../shared/contract/errors.ts";
import { isEnded, isFailure } from "../shared/contract/schema/status.ts";
import { markFailed } from "./exit.ts";
import { invocation, type Output } from "./invocation.ts";
import { CLEAR_LINE, colours, isTerminal, note, warn } from "./output.ts";
import { progressLine } from "./views/progress.ts";
import { TerminalLog } from "./views/terminal-log.ts";

export const REQUESTS_AT_ONCE = 8;

function tellOfOutage(): void {
  warn("the scheduler is not answering. Jobs go on meanwhile; trying again for two minutes.");
}

/** Waits for all to end, with a progress bar on a terminal. Any that did not succeed makes the exit status 1. */
export async function waitForAll(client: Client, entries: EntryView[]): Promise<EntryView[]> {
  const { stderr } = invocation();
  const latest = new Map(entries.map((entry) => [entry.id, entry]));
  const draw = (line: string) => isTerminal(stderr) && stderr.write(CLEAR_LINE + line);
  const onProgress = (entry: EntryView) => latest.set(entry.id, entry);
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

/** A run's log, or those of a sweep's or pipeline's runs, one whole log after another. */
export async function* logsOf(client: Client, entry: EntryView, options: LogOptions): AsyncGenerator<RunLogChunk> {
  const { party } = options;
  const parties = new Set<string>();
  for await (const run of entry.kind === "run" ? [entry] : client.runs.iterate({ id: entry.id })) {
    if (run.kind !== "run") continue;
    for (const name of Object.keys(run.spec.parties ?? {})) parties.add(name);
    const mayStart = options.follow && !isEnded(run.status);
    const hasLog = run.attempts.length >= (options.attempt ?? 1) || (mayStart && options.attempt === undefined);
    if (run !== entry && (!hasLog || (party && !run.spec.parties?.[party]))) continue;
    for await (const chunk of client.runs.logs(run.id, { ...options, onOutage: tellOfOutage })) {
      yield { id: run.id, ...chunk };
    }
  }
  if (party && !parties.has(party)) throw unknownName("party name", party, [...parties]);
}

/** Writes logs exactly, or to a terminal safely. Where another run or attempt begins is said on stderr. */
export async function writeLogs(asked: string, chunks: AsyncIterable<RunLogChunk>, output: Output): Promise<void> {
  const terminal = output.isTTY ? new TerminalLog() : undefined;
  let last: RunLogChunk | undefined;
  try {
    for await (const chunk of chunks) {
      if (chunk.id !== (last?.id ?? asked) || chunk.attempt !== (last ?? chunk).attempt) {
        if (terminal) output.write(terminal.finish());
        note(colours(invocation().stderr).dim(`── ${chunk.id}, attempt ${chunk.attempt} ──`));
      }
      last = chunk;
      // A slow reader holds back the next page, so that a long log does not pile up in memory.
      if (output.write(terminal ? terminal.filter(chunk.text) : chunk.text) === false) {
        await new Promise<void>((resolve) => (output.once ? output.once("drain", resolve) : resolve()));
      }
    }
  } finally {
    if (terminal) output.write(terminal.finish());
  }
}
