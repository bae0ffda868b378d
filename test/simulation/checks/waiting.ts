import { type Run, specOf } from "../../../shared/rules/runs/run.ts";
import { turnOf } from "../team.ts";
import type { Check, Scene } from "./check.ts";
import { Line, QUEUED_FOR_SURE, takesTurns } from "./line.ts";

function comesBefore(a: Run, b: Run): boolean {
  const rank = (run: Run) => [-(run.given.priority ?? 0), Number.parseInt(run.id, 10), ...run.path];
  const [first, second] = [rank(a), rank(b)];
  return (first.map((part, index) => part - (second[index] ?? 0)).find((difference) => difference !== 0) ?? 0) < 0;
}

/** Waiting is free, and in order. Both are promised only without faults. */
export function waiting(scene: Scene): Check {
  const { world, records, asked } = scene;
  if (!world.isFaultFree) return {};
  const line = new Line(scene);
  const steps = new Map<string, number>();
  /** `fairShare` checks the order of such runs. */
  const goByTurns = (a: Run, b: Run): boolean =>
    turnOf(world.team, a.user) !== turnOf(world.team, b.user) &&
    specOf(a).priority === specOf(b).priority &&
    records.policies.from(world.clock.now() - QUEUED_FOR_SURE).some(takesTurns);
  return {
    runWritten: (before, run) => line.runWritten(before, run),
    granted(run) {
      for (const other of line.passedBy(run).filter((each) => !goByTurns(each, run))) {
        world.count("orderings");
        if (comesBefore(other, run)) world.fail(`order: run ${run.id} started before run ${other.id}`);
      }
    },
    /** Steps follow from attempts and requests, never from the time spent waiting. */
    stepTaken(event) {
      const run = event.step === "admit" ? undefined : records.run(event.directive.runId ?? "");
      if (!run) return;
      const taken = (steps.get(run.id) ?? 0) + 1;
      steps.set(run.id, taken);
      const alarms = [run.given.delay, run.given.maxWait].filter((seconds) => seconds !== undefined).length;
      const most = 2 + 3 * alarms + 8 * (run.archived + run.attempts.length) + 2 * asked.ofRuns.length;
      if (taken > most) world.fail(`waiting is free: run ${run.id} has taken ${taken} steps`);
    },
  };
}
