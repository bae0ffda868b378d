import type { LogPage } from "../shared/contract/api/log-routes.ts";
import type { AttemptView, RunView } from "../shared/contract/api/views.ts";
import { isEnded } from "../shared/contract/schema/status.ts";
import type { Call } from "./call.ts";
import { SlotwiseError } from "./errors.ts";
import type { Poller, PollOptions } from "./polling.ts";

export interface LogOptions extends PollOptions {
  /** Only this attempt. Default: the latest. */
  attempt?: number;
  party?: string;
  /** The replica or node. */
  rank?: number;
  /** Begin with the last lines, this many, without reading what comes before them. */
  tail?: number;
  /** Give each chunk `times`. */
  timestamps?: boolean;
  /** Wait for the run to start, and go on through its later attempts until it has ended. */
  follow?: boolean;
  /** While following, begin with the first attempt instead of the latest. */
  fromFirstAttempt?: boolean;
  /** While following a run through its attempts, called after the last text of each. */
  onAttemptEnd?: (attempt: AttemptView, run: RunView) => void;
  /** While following, called once each time that the peer which has the log falls silent. */
  onPeerSilence?: (error: SlotwiseError) => void;
}

export interface LogChunk {
  attempt: number;
  /** Chunks add up to the log. One may end inside a progress bar or a very long line. */
  text: string;
  /** With `timestamps`: for each line that begins in `text`, when it did, or null where that is not known. */
  times?: (string | null)[];
}

type Ask = (query: { cursor?: string; tail?: number; before?: string }) => Promise<LogPage>;

export async function* readLogs(call: Call, poller: Poller, id: string, options: LogOptions): AsyncGenerator<LogChunk> {
  const { party, rank, follow, timestamps } = options;
  let { attempt, tail } = options;
  let cursor: string | undefined;
  const askOnce: Ask = (query) =>
    call("getLogs", { params: { id }, query: { attempt, party, rank, timestamps, ...query } });
  const ask: Ask = (query) =>
    follow ? outlastPeer(call, poller, id, () => askOnce(query), options) : poller.ask(() => askOnce(query));
  if (follow && options.fromFirstAttempt) attempt ??= await nextAttempt(call, poller, id, 0, options);
  for (;;) {
    const page = await ask({ cursor, tail });
    if (page.attempt !== null) {
      attempt = page.attempt;
      cursor = page.cursor || undefined;
      for (const { text, times } of await withEarlier(ask, page, tail ?? 0)) {
        if (text === "") continue;
        yield { attempt, text, ...(times && { times }) };
        poller.quicken();
      }
    }
    // Whatever is written from now on is new, in this attempt or a later one.
    tail = undefined;
    if (page.more) continue;
    if (!follow || (page.complete && options.attempt !== undefined)) return;
    if (page.attempt === null || page.complete) {
      const next = await nextAttempt(call, poller, id, attempt ?? 0, options);
      if (next === undefined) return;
      attempt = next;
      cursor = undefined;
    } else await poller.rest();
  }
}

/** A silent peer's job may well go on, so its log is waited for as long as the run lives. */
async function outlastPeer(
  call: Call,
  poller: Poller,
  id: string,
  ask: () => Promise<LogPage>,
  { onPeerSilence }: LogOptions,
): Promise<LogPage> {
  const isSilence = (error: unknown) =>
    error instanceof SlotwiseError && error.liesWithPeer && error.kind === "unreachable";
  for (let tries = 0; ; tries++) {
    const answer = await poller.ask(() =>
      ask().catch((error: SlotwiseError) => (isSilence(error) ? error : Promise.reject(error))),
    );
    if (!(answer instanceof SlotwiseError)) return answer;
    if (tries === 0) onPeerSilence?.(answer);
    const { status } = await poller.ask(() => call("getRun", { params: { id }, query: { fold: true } }));
    // It may have ended because the peer is back.
    if (isEnded(status)) return ask();
    await poller.rest();
  }
}

/** A page, after as many of those before it as it takes to have `lines` lines. */
async function withEarlier(ask: Ask, last: LogPage, lines: number): Promise<LogPage[]> {
  const pages = [last];
  for (let page = last, tail = lines - last.lines; tail > 0 && page.earlier; tail -= page.lines) {
    page = await ask({ tail, before: page.earlier });
    pages.push(page);
  }
  return pages.reverse();
}

/** Waits for an attempt later than `last`. undefined when the run ends without one. */
async function nextAttempt(
  call: Call,
  poller: Poller,
  id: string,
  last: number,
  { onAttemptEnd }: LogOptions,
): Promise<number | undefined> {
  let told = false;
  for (;;) {
    const run = await poller.ask(() => call("getRun", { params: { id }, query: { fold: true } }));
    const ended = run.kind === "run" && run.attempts.find(({ number, status }) => number === last && isEnded(status));
    if (ended && !told) {
      told = true;
      onAttemptEnd?.(ended, run);
    }
    const next = run.kind === "run" ? run.attempts.find(({ number }) => number > last) : undefined;
    if (next || isEnded(run.status)) return next?.number;
    await poller.rest();
  }
}
