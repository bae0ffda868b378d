import { setTimeout as sleep } from "node:timers/promises";
import { SlotwiseError } from "./errors.ts";
import type { Transport } from "./transport.ts";

export interface PollOptions {
  /** Stops the waiting, not the runs. */
  signal?: AbortSignal;
  /** How long the scheduler may be away, in seconds, once it has answered. Default: 120. */
  patience?: number;
  /** Called once each time that the scheduler goes away. */
  onOutage?: (error: SlotwiseError) => void;
}

const FIRST_PAUSE_MILLISECONDS = 20;

/** Paces repeated questions: quick at first, slower while nothing happens, and patient with a restart. */
export class Poller {
  private pause = FIRST_PAUSE_MILLISECONDS;
  private answered = false;
  private readonly longestPause: number;

  constructor(
    private readonly transport: Transport,
    private readonly options: PollOptions = {},
  ) {
    this.longestPause = isBilled(transport) ? 5_000 : 500;
  }

  async ask<T>(question: () => Promise<T>): Promise<T> {
    let deadline: number | undefined;
    for (;;) {
      this.options.signal?.throwIfAborted();
      try {
        const answer = await question();
        this.answered = true;
        return answer;
      } catch (error) {
        if (!this.answered || !mayPass(error, this.transport)) throw error;
        if (deadline === undefined) this.options.onOutage?.(error);
        deadline ??= Date.now() + (this.options.patience ?? 120) * 1_000;
        if (Date.now() >= deadline) throw error;
        await this.rest();
      }
    }
  }

  async rest(): Promise<void> {
    await sleep(this.pause, undefined, { signal: this.options.signal });
    this.pause = Math.min(this.pause * 1.3, this.longestPause);
  }

  /** Something happened, so more may happen soon. */
  quicken(): void {
    this.pause = Math.max(FIRST_PAUSE_MILLISECONDS, Math.min(this.pause, this.longestPause / 5));
  }
}

/** A restarted local scheduler can refuse its own old token just before it writes the new one. */
export function mayPass(error: unknown, { hasToken }: Transport): error is SlotwiseError {
  return error instanceof SlotwiseError && (error.kind !== "refused" || (error.status === 401 && !hasToken));
}

/** Each request to a deployment costs money, so it is asked less often. Only a local scheduler has tokens. */
export function isBilled({ local, hasToken }: Transport): boolean {
  return !local && !hasToken;
}

export type NewPoller = (options?: PollOptions) => Poller;
