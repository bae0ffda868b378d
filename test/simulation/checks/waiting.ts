import { SECOND } from "../../../shared/contract/units.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { isSameTicket } from "../../../shared/rules/scheduling/ledger.ts";
import type { Check, Scene } from "./check.ts";

/** Without faults, no request takes longer, so a run that has been queued for this long is known to every dispatcher. */
const QUEUED_FOR_SURE = 3 * SECOND;

/** Of runs that are alike in all this, no later one can fit a gap that an earlier one does not. */
function laneOf({ given, setLimits }: Run): string {
  const workers = Object.values(given.parties ?? {}).reduce((sum, party) => sum + (party.replicas ?? 1), 0);
  const limits = Object.entries(given.limits ?? {}).sort();
  return JSON.stringify([
    given.group ?? "default",
    limits,
    setLimits,
    workers,
    given.slots ?? 1,
    given.gpus,
    given.gpuMemory,
    given.nodes,
    given.timeout,
    given.preemptible,
  ]);
}

function comesBefore(a: Run, b: Run): boolean {
  const rank = (run: Run) => [-(run.given.priority ?? 0), Number.parseInt(run.id, 10), ...run.path];
  const [first, second] = [rank(a), rank(b)];
  return (first.map((part, index) => part - (second[index] ?? 0)).find((difference) => difference !== 0) ?? 0) < 0;
}

/** Waiting is free, and in order. Both are promised only without faults. */
export function waiting({ world, records, asked }: Scene): Check {
  if (!world.isFaultFree) return {};
  const queuedSince = new Map<string, number>();
  const steps = new Map<string, number>();
  return {
    runWritten(before, run) {
      if (before?.ticket !== run.ticket) queuedSince.set(run.id, world.clock.now());
    },
    granted(run) {
      const known = world.clock.now() - QUEUED_FOR_SURE;
      const lane = laneOf(run);
      for (const other of records.runs()) {
        if (other.status !== "queued" || (queuedSince.get(other.id) ?? known) >= known) continue;
        // The runs of one batch are told in any order.
        const isGranted = records.ledgers
          .get(`group#${other.given.group ?? "default"}`)
          ?.holders.some((holder) => isSameTicket(holder, other));
        if (isGranted || laneOf(other) !== lane) continue;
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
