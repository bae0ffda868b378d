import type { Client } from "../../client/index.ts";
import { inScratch, medianOf, milliseconds, printTable } from "../measure.ts";
import { startSlotwise } from "../schedulers.ts";

const TRIALS = 10_000;
const SLOTS = 4;
/** Scatters the accuracies, so that the trials are not already in order. */
const TRIAL = `acc=$(( (SLOTWISE_PARAM_A * 100 + SLOTWISE_PARAM_B) * 7919 % ${TRIALS} ))
echo "@slotwise {\\"step\\": 1, \\"acc\\": \${acc}e-4, \\"loss\\": 0.4182736451928374, \\"model\\": \\"best.pt\\"}"`;

async function rank(client: Client, id: string): Promise<void> {
  const { runs } = await client.runs.results(id);
  const isRanked = runs.every(({ results }, place) => Math.round(Number(results.acc) * TRIALS) === TRIALS - 1 - place);
  if (runs.length !== TRIALS || !isRanked) throw new Error("the trials are not all there, best first");
}

export function measureRanking(): Promise<void> {
  return inScratch(async (home) => {
    const first = await startSlotwise(home);
    const values = Array.from({ length: Math.sqrt(TRIALS) }, (_, index) => index);
    const { id } = await first
      .open(SLOTS)
      .then(() =>
        first.client.runs.submit({ shell: TRIAL, sweep: { a: values, b: values }, goal: "max:acc", cwd: home }),
      )
      .then((sweep) => first.client.runs.wait(sweep.id))
      .finally(first.stop);
    // A new process has none of the runs in memory, and no code compiled.
    const { client, stop } = await startSlotwise(home);
    try {
      const time = (): Promise<number> => milliseconds(() => rank(client, id));
      printTable("Ranking 10,000 trials, through HTTP", [
        ["Milliseconds", "Every row"],
        ["The first request after a restart", await time()],
        ["The median of nine more", await medianOf(9, time)],
      ]);
    } finally {
      await stop();
    }
  });
}
