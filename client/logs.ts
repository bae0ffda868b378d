import type { AttemptView, RunView } from "../shared/contract/api/views.ts";
import { isEnded } from "../shared/contract/schema/status.ts";
import type { Call } from "./call.ts";
import type { Poller, PollOptions } from "./polling.ts";

export interface LogOptions extends PollOptions {
  /** Only this attempt. Default: the latest. */
  attempt?: number;
  party?: string;
  /** The replica or node. */
  rank?: number;
  /** Wait for the run to start, and go on through its later attempts until it has ended. */
  follow?: boolean;
  /** While following, begin with the first attempt instead of the latest. */
  fromFirstAttempt?: boolean;
  /** While following a run through its attempts, called after the last text of each. */
  onAttemptEnd?: (attempt: AttemptView, run: RunView) => void;
}

export interface LogChunk {
  attempt: number;
  text: string;
}

export async function* readLogs(call: Call, poller: Poller, id: string, options: LogOptions): AsyncGenerator<LogChunk> {
  const { party, rank, follow } = options;
  let attempt = options.attempt;
  let cursor: string | undefined;
  if (follow && options.fromFirstAttempt) attempt ??= await nextAttempt(call, poller, id, 0, options);
  for (;;) {
    const page = await poller.ask(() => call("getLogs", { params: { id }, query: { attempt, party, rank, cursor } }));
    if (page.attempt !== null) {
      attempt = page.attempt;
      cursor = page.cursor || undefined;
      if (page.text !== "") {
        yield { attempt, text: page.text };
        poller.quicken();
      }
    }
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
