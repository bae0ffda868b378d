/** How long one piece of work can keep the next waiting. */
const TURN_MILLISECONDS = 1_000;

export interface Turns {
  take<T>(work: () => Promise<T>): Promise<T>;
  /** Lets the next piece begin now, whichever has the turn. */
  pass(): void;
}

/**
 * Runs work one piece at a time, in order. In one process, handlers that overlap gain nothing and lose their
 * conditional writes to each other. Nothing depends on this for correctness, so slow work is simply overtaken.
 */
export function createTurns(): Turns {
  let last: Promise<void> = Promise.resolve();
  let passCurrent = (): void => undefined;
  return {
    async take(work) {
      const previous = last;
      let pass = (): void => undefined;
      last = new Promise((resolve) => {
        pass = resolve;
      });
      await previous;
      passCurrent = pass;
      const timer = setTimeout(pass, TURN_MILLISECONDS);
      try {
        return await work();
      } finally {
        clearTimeout(timer);
        pass();
      }
    },
    pass: () => passCurrent(),
  };
}
