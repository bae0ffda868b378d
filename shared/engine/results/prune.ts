import { rungKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { goalOf } from "../../rules/results/goal.ts";
import { firstCountedAttempt } from "../../rules/results/run-results.ts";
import { arrivalsIn, ladderOf, lossAt, type Rung, withArrival } from "../../rules/results/rungs.ts";
import type { PlacedPoint } from "../../rules/results/series.ts";
import { setOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";

const rungs = new Table<Rung>();

export interface Judgement {
  rung: number;
  /** Why it is to stop there. */
  loss?: string;
}

/** Enters a trial at each rung that it has newly reached, up to the first that it does not pass. */
export async function judgeTrial(
  ports: TablePorts,
  run: Run,
  points: Map<string, PlacedPoint[]>,
): Promise<Judgement | undefined> {
  const { index, given } = run;
  const [ladder, sweep] = [ladderOf(given), setOf(run.id)];
  if (!ladder || given.goal === undefined || index === undefined || sweep === undefined) return undefined;
  // What it reports while it stops would only lower the bar for others.
  if (run.attempts.at(-1)?.pruned) return undefined;
  const goal = goalOf(given.goal);
  let judgement: Judgement | undefined;
  for (const { rung, step, value } of arrivalsIn(points.get(goal.name) ?? [], ladder, run.reported?.rung)) {
    const key = rungKey(sweep, run.resultsSince?.rerun ?? 0, rung);
    const { after } = await rungs.update(ports, key, (listed = []) =>
      withArrival(listed, index, value, firstCountedAttempt(run)),
    );
    const loss = lossAt(after?.value ?? [], index, goal, ladder);
    judgement = { rung, loss: loss && `it was pruned at step ${step}: ${loss}` };
    if (loss) break;
  }
  return judgement;
}
