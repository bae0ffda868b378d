import { execFileSync, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Ranking } from "../../shared/contract/api/result-routes.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { printTable } from "../measure.ts";
import { fill, queued, spec } from "../virtual/queue.ts";
import { type Curve, STEPS, seededCurves, TRIALS } from "./curves.ts";

const SEEDS = 10;
const SLOTS = 8;
const SPREADS = [4, 16];
const FIRST_RUNGS = [1, 9];
const STEP_TIME = MINUTE;
/** Assumed: from a report's being printed until CloudWatch has it. The trial trains on meanwhile. */
const LOG_DELAY = 5 * SECOND;

interface Outcome {
  steps: number;
  /** The index of the trial that is named best. */
  pick: number;
}

/** One sweep through the deployed handlers. Its steps are its jobs' running time, so a late stop counts against it. */
export async function pruneSweep(curves: Curve[], pruneAfter: number): Promise<Outcome> {
  const sweep = { trial: curves.map((_, index) => index) };
  const deployment = await queued(SLOTS, [spec({ sweep, goal: "max:acc", prune: true, pruneAfter })]);
  const { batch, clock, logs } = deployment;
  batch.program = async (job) => {
    for (const [index, acc] of curves[Number(job.env.SLOTWISE_PARAM_TRIAL)]?.reported.entries() ?? []) {
      await clock.sleep(STEP_TIME + (index === 0 ? LOG_DELAY : 0));
      if (job.endedAt) return;
      logs.print(job.stream, [`@slotwise ${JSON.stringify({ step: index + 1, acc })}`]);
    }
  };
  await fill(deployment, Math.min(SLOTS, curves.length));
  const { best } = await deployment.run(async () => {
    while (batch.started.some(({ endedAt }) => !endedAt)) {
      await clock.sleep(STEP_TIME);
      await deployment.settle();
    }
    return deployment.request<Ranking>("GET", "/runs/1/results");
  });
  if (!best || batch.started.length !== curves.length) throw new Error("the sweep did not run each trial once");
  const time = batch.started.reduce((sum, { at, endedAt = at }) => sum + endedAt - at, 0);
  return { steps: time / STEP_TIME, pick: Number(best.split(".")[1]) };
}

function optunaVersion(): string | undefined {
  const { status, stdout } = spawnSync("python3", ["-c", "import optuna; print(optuna.__version__)"]);
  return status === 0 ? stdout.toString().trim() : undefined;
}

function pruneWithOptuna(searches: Curve[][], firstRung: number): Outcome[] {
  const input = JSON.stringify({ firstRung, searches: searches.map((curves) => curves.map((each) => each.reported)) });
  return JSON.parse(
    execFileSync("python3", [fileURLToPath(new URL("halving.py", import.meta.url))], { input }).toString(),
  );
}

function withoutPruning(curves: Curve[]): Outcome {
  const last = curves.map(({ reported }) => reported.at(-1) ?? 0);
  return { steps: TRIALS * STEPS, pick: last.indexOf(Math.max(...last)) };
}

function summarise(searches: Curve[][], outcomes: Outcome[]): string[] {
  const mean = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;
  const shares = outcomes.map(({ steps }) => (100 * steps) / (TRIALS * STEPS));
  const picks = outcomes.map(({ pick }, seed) => {
    const truths = searches[seed]?.map(({ truth }) => truth) ?? [];
    const picked = truths[pick] ?? 0;
    return { better: truths.filter((truth) => truth > picked).length, lost: Math.max(...truths) - picked };
  });
  return [
    `${mean(shares).toFixed(1)}%`,
    `${Math.max(...shares).toFixed(1)}%`,
    `${picks.filter(({ better }) => better < 3).length} of ${picks.length}`,
    mean(picks.map(({ lost }) => lost)).toFixed(3),
  ];
}

export async function measurePruning(): Promise<void> {
  const optuna = optunaVersion();
  for (const spread of SPREADS) {
    const searches = Array.from({ length: SEEDS }, (_, index) => seededCurves(index + 1, spread));
    const rows: (string | number)[][] = [["None", "", ...summarise(searches, searches.map(withoutPruning))]];
    for (const firstRung of FIRST_RUNGS) {
      const outcomes: Outcome[] = [];
      for (const curves of searches) outcomes.push(await pruneSweep(curves, firstRung));
      rows.push(["Slotwise", firstRung, ...summarise(searches, outcomes)]);
      if (optuna)
        rows.push([`Optuna ${optuna}`, firstRung, ...summarise(searches, pruneWithOptuna(searches, firstRung))]);
    }
    printTable(`Pruning ${TRIALS} trials of ${STEPS} steps, whose speeds differ up to ${spread} times`, [
      ["Pruner", "First rung", "Steps used", "In the worst seed", "Pick among the best three", "Accuracy lost"],
      ...rows,
    ]);
  }
  if (!optuna) console.log("\nOptuna was not measured, because the python3 on PATH cannot import it.");
}
