import type { Clock } from "../../shared/ports/services.ts";

const START = Date.UTC(2030, 0, 1);

interface Timer {
  at: number;
  act: (() => void) | undefined;
}

/** Time that jumps from timer to timer. Only one acts at a time, so nothing depends on the machine's speed. */
export class VirtualClock implements Clock {
  private time: number;
  /** The next one last. */
  private readonly timers: Timer[] = [];

  constructor(readonly start = START) {
    this.time = start;
  }

  now = (): number => this.time;

  sleep = (milliseconds: number): Promise<void> => new Promise((resolve) => this.after(milliseconds, resolve));

  after(milliseconds: number, act: () => void): Timer {
    const timer = { at: this.time + Math.ceil(milliseconds), act };
    let place = this.timers.length;
    while (place > 0 && (this.timers[place - 1] as Timer).at <= timer.at) place--;
    this.timers.splice(place, 0, timer);
    return timer;
  }

  cancel(timer: Timer | undefined): void {
    if (timer) timer.act = undefined;
  }

  /** Runs timers, each followed by every promise that it sets off. The interpreter's timers and jitter join in. */
  async runUntil(isOver: () => boolean, random: () => number): Promise<void> {
    const real = { setTimeout, clearTimeout, random: Math.random };
    Object.assign(globalThis, {
      setTimeout: (act: () => void, milliseconds: number) => this.after(milliseconds, act),
      clearTimeout: this.cancel,
    });
    Math.random = random;
    try {
      while (!isOver()) {
        const timer = this.timers.pop();
        if (!timer) throw new Error("the simulation has run out of things to do");
        if (!timer.act) continue;
        this.time = timer.at;
        timer.act();
        await new Promise<void>(afterPromises);
      }
    } finally {
      Object.assign(globalThis, { setTimeout: real.setTimeout, clearTimeout: real.clearTimeout });
      Math.random = real.random;
    }
  }
}

/** A tick that is queued from a promise runs once no promise is left to run. */
function afterPromises(resolve: () => void): void {
  queueMicrotask(() => process.nextTick(resolve));
}
