import type { HostedReservation } from "../../contract/api/hosted-routes.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import { indexOf, openAttempt, type Run, specOf } from "../runs/run.ts";
import { withInputsAsParams } from "../spec/carry-inputs.ts";
import { fill } from "../spec/templates.ts";
import { LEASE_SECONDS } from "./pulls.ts";
import type { RemoteJob } from "./remote.ts";

/** What a peer is asked for. `env` is what the run's group, and all runs, have here. */
export function reservationOf(run: Run, job: RemoteJob, from: string, env: Environment): HostedReservation {
  const asking = { from, run: run.id, lease: LEASE_SECONDS, continues: job.remote.continues };
  const { seed } = run;
  const spec = specOf(run);
  const { inputs = {} } = openAttempt(run) ?? run;
  if (job.party === undefined) {
    // These have had their effect here, or mean nothing there.
    const { at, caller, slots, priority, limits, delay, maxWait, notify, logDir, seedBase, ...travels } = spec;
    const { count, sweep, seed: isSeeded, maxConcurrent, hold, after, task, ...unswept } = travels;
    const { prune, pruneAfter, pruneFactor, when, always, index, ...one } = unswept;
    return {
      ...asking,
      whole: {
        spec: { ...withInputsAsParams(one, inputs), seedBase: seed },
        env,
        index: indexOf(run),
        seed,
        taskId: run.taskId,
        scheduledTime: run.origin?.scheduledTime,
      },
    };
  }
  const { task = "", params = {} } = spec.parties?.[job.party] ?? {};
  const values = { index: indexOf(run) ?? 0, seed, params: spec.params ?? {}, inputs };
  const filled = Object.entries(params).map(([name, value]) => [name, fill(value, values)]);
  const port = openAttempt(run)?.inherited?.parties?.[job.party]?.port;
  const party = { name: job.party, task, params: Object.fromEntries(filled), timeout: spec.timeout, port };
  return { ...asking, party };
}
