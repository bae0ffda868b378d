import type { Mutant } from "./mutants.ts";

/** Of results, searches and pipelines that decide. Only the seeds that have those are tried. */
export const RESULT_MUTANTS: Record<string, Mutant> = {
  // The report that arrives last is the result.
  "report's place": {
    breaks: /^results: .* lacks/,
    seed: 7,
    edits: [{ file: "shared/rules/results/reported.ts", from: "known && known.place >= place", to: "false" }],
  },
  // A job's end is recorded without a look at its log.
  "last read": {
    breaks: /^results: .* lacks/,
    seed: 7,
    edits: [{ file: "shared/engine/results/follow.ts", from: "!ending || !isHeard", to: "true" }],
  },
  // A delivery that overtakes the news of its job's start is dropped.
  "wait for the stream": {
    breaks: /^results: .* lacks/,
    seed: 40,
    needsCalm: true,
    edits: [{ file: "shared/usecases/reports.ts", from: "of PAUSES", to: "of []" }],
  },
  // Every node reports.
  "rank 0": {
    breaks: /^results: .* never printed/,
    seed: 15,
    edits: [{ file: "shared/engine/results/follow.ts", from: "node === 0 && ", to: "" }],
  },
  // A forced rerun continues the results.
  "new results": {
    breaks: /^results: .* before a rerun/,
    seed: 18,
    edits: [{ file: "shared/engine/runs/review.ts", from: "voidResults(revived);", to: ";" }],
  },
  // A resumed attempt's points are dropped where it goes over old steps.
  "resumed series": {
    breaks: /^series/,
    seed: 15,
    edits: [{ file: "shared/rules/results/series.ts", from: "point[2] - rival[2]", to: "rival[2] - point[2]" }],
  },
  // A trial that failed or was pruned can be the best.
  "best's race": {
    breaks: /^(best|ranking)/,
    seed: 18,
    edits: [{ file: "shared/rules/results/goal.ts", from: "isInRace(status) ? 0 : 1", to: "0" }],
  },
  // A rung takes lower for better, whatever the goal.
  "rung's direction": {
    breaks: /^pruning: .* behind at no rung/,
    seed: 18,
    edits: [{ file: "shared/rules/results/rungs.ts", from: "sign * other < sign * value", to: "other < value" }],
  },
  // A trial that has lost goes on.
  "pruned trial's stop": {
    breaks: /^pruning: .* goes on/,
    seed: 11,
    edits: [{ file: "shared/rules/runs/attempt.ts", from: "pruneVerdict(attempt) ??", to: "" }],
  },
  // A pruned trial fails.
  "pruned trial's status": {
    breaks: /^pruning: .* ended as/,
    seed: 7,
    edits: [
      { file: "shared/rules/runs/attempt.ts", from: '"skipped", cause: "pruned"', to: '"failed", cause: "pruned"' },
    ],
  },
  // A pruned trial's slot is left to the reconciler.
  "pruned trial's slot": {
    breaks: /^(idle|no leaks|never settles)/,
    seed: 40,
    needsCalm: true,
    edits: [
      {
        file: "shared/engine/runs/after-commit.ts",
        from: "if (attempt.endedAt !== undefined) await release(",
        to: "if (attempt.endedAt !== undefined && !attempt.pruned) await release(",
      },
    ],
  },
  // A sweep needs all of its runs.
  minSucceeded: {
    breaks: /^sets/,
    seed: 11,
    edits: [{ file: "shared/rules/sets/plan.ts", from: "minSucceeded: runsNeeded(spec),", to: "" }],
  },
  // The item that says whose a stream is stays for ever.
  "stream's expiry": {
    breaks: /^retention: .* never expires/,
    seed: 7,
    edits: [{ file: "shared/engine/results/follow.ts", from: ", expiresAt);", to: ");" }],
  },
  // Every condition holds.
  condition: {
    breaks: /^condition: .* does not hold/,
    seed: 11,
    edits: [{ file: "shared/rules/decisions/decision.ts", from: "if (!evaluation.holds)", to: "if (false)" }],
  },
  // What comes after a bypassed step runs.
  "passed-on skip": {
    breaks: /^condition: .* was bypassed/,
    seed: 73,
    edits: [{ file: "shared/engine/runs/review.ts", from: "run.bypassedParent ??= id;", to: ";" }],
  },
  // A step keeps its values when its parent goes again.
  "new decision": {
    breaks: /^(values|condition)/,
    seed: 18,
    edits: [{ file: "shared/engine/runs/review.ts", from: "inputs: undefined, ", to: "" }],
  },
  // A failed step also blocks those with `always`.
  "always under failFast": {
    breaks: /^always/,
    seed: 22,
    edits: [{ file: "shared/rules/sets/barrier.ts", from: "if (run.given.always)", to: "if (false)" }],
  },
  // A value that is not there after the first wait is missing.
  patience: {
    breaks: /^missing value/,
    seed: 11,
    edits: [{ file: "shared/rules/decisions/decision.ts", from: "world) + PATIENCE", to: "world)" }],
  },
  // A missing value is awaited for ten minutes.
  "bounded wait": {
    breaks: /^late: the decision/,
    seed: 48,
    needsCalm: true,
    edits: [{ file: "shared/rules/decisions/decision.ts", from: "world) + PATIENCE", to: "world) + 10 * PATIENCE" }],
  },
};
