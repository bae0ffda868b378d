import { loadSimulation } from "../test/simulation/load.ts";
import { MUTANTS } from "../test/simulation/mutants.ts";
import { CALM_EVERY } from "../test/simulation/world.ts";

const MOST_SEEDS = 1_000;

/** A seed that catches the mutant for the right reason, and that passes without it. */
async function catchMutant(name: string): Promise<string | undefined> {
  const mutant = MUTANTS[name];
  const mutated = await loadSimulation(mutant);
  const step = mutant?.needsCalm ? CALM_EVERY : 1;
  const seeds = Array.from({ length: MOST_SEEDS }, (_, index) => (index + 1) * step);
  for (const seed of mutant?.seed ? [mutant.seed, ...seeds] : seeds) {
    const { violation } = await mutated(seed);
    if (violation && mutant?.breaks.test(violation) && !(await sound(seed)).violation)
      return `seed ${seed}: ${violation}`;
  }
  return undefined;
}

const sound = await loadSimulation();
for (const name of Object.keys(MUTANTS)) {
  const caught = await catchMutant(name);
  console.log(`${name} removed: ${caught ? `caught by ${caught}` : `NOT CAUGHT in ${MOST_SEEDS} seeds`}`);
  if (!caught) process.exitCode = 1;
}
