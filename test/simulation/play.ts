import type { World } from "./world.ts";

const MOST_CALLS = 300_000;

export type Result = Pick<World, "seed" | "violation" | "counts" | "faults">;

/** Runs a seed's script on its world's clock, until it ends or a promise is broken. */
export async function play(world: World, script: () => Promise<void>, isTraced: boolean): Promise<Result> {
  let isOver = false;
  world.clock.after(0, () => {
    script().then(
      () => (isOver = true),
      (error) => world.fail(`the simulation broke: ${error.stack}`),
    );
  });
  // Nearly all errors here are injected ones and failed conditions, whose stacks would only cost time.
  const { stackTraceLimit } = Error;
  if (!isTraced) Error.stackTraceLimit = 0;
  await world.clock.runUntil(() => {
    if ((world.counts.calls ?? 0) > MOST_CALLS) world.fail("the scheduler never stops making calls");
    return isOver || world.violation !== undefined;
  }, world.noise.next);
  Error.stackTraceLimit = stackTraceLimit;
  return { seed: world.seed, violation: world.violation, counts: world.counts, faults: world.faults };
}
