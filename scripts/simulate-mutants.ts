import { PEER_MUTANTS } from "../test/simulation/federation/mutants.ts";
import { themeOf } from "../test/simulation/federation/theme.ts";
import { loadSimulation } from "../test/simulation/load.ts";
import { MUTANTS, type Mutant } from "../test/simulation/mutants.ts";
import { RESULT_MUTANTS } from "../test/simulation/result-mutants.ts";
import { isTeamSeed } from "../test/simulation/team.ts";
import { TEAM_MUTANTS } from "../test/simulation/team-mutants.ts";
import { CALM_EVERY, isResultsSeed } from "../test/simulation/world.ts";

const MOST_SEEDS = 1_000;
/** A change to the scheduler moves a known seed's faults, but its work is still the likeliest to show the mutant. */
const VARIANTS = 20;

function* seedsFor(name: string, { seed: known, needsCalm }: Mutant): Generator<[seed: number, variant: number]> {
  for (let variant = 0; known && variant < VARIANTS; variant++) yield [known, variant];
  const theme = PEER_MUTANTS[name]?.theme;
  const step = needsCalm ? CALM_EVERY : 1;
  for (let seed = step, left = MOST_SEEDS; left > 0; seed += step) {
    if (name in TEAM_MUTANTS && !isTeamSeed(seed)) continue;
    if (name in RESULT_MUTANTS && !isResultsSeed(seed)) continue;
    if (theme && themeOf(seed) !== theme) continue;
    left--;
    yield [seed, 0];
  }
}

/** A seed that catches the mutant for the right reason, and that passes without it. */
async function catchMutant(name: string, mutant: Mutant): Promise<string | undefined> {
  const hasPeers = name in PEER_MUTANTS;
  const [mutated, sound] = [await loadSimulation(mutant, hasPeers), hasPeers ? soundPeers : soundAlone];
  for (const [seed, variant] of seedsFor(name, mutant)) {
    const { violation } = await mutated(seed, undefined, variant);
    if (violation && mutant.breaks.test(violation) && !(await sound(seed, undefined, variant)).violation)
      return `seed ${seed}${variant ? `, variant ${variant}` : ""}: ${violation}`;
  }
  return undefined;
}

const all = Object.entries({ ...MUTANTS, ...TEAM_MUTANTS, ...RESULT_MUTANTS, ...PEER_MUTANTS });
const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !all.some(([known]) => known === name));
if (unknown !== undefined) {
  console.error(`error: no mutant is called "${unknown}". They are: ${all.map(([name]) => name).join(", ")}`);
  process.exit(2);
}
const [soundAlone, soundPeers] = [await loadSimulation(), await loadSimulation(undefined, true)];
for (const [name, mutant] of all.filter(([each]) => wanted.length === 0 || wanted.includes(each))) {
  const caught = await catchMutant(name, mutant);
  console.log(`${name} removed: ${caught ? `caught by ${caught}` : `NOT CAUGHT in ${MOST_SEEDS} seeds`}`);
  if (!caught) process.exitCode = 1;
}
