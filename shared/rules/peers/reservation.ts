import type { HostedReservation } from "../../contract/api/hosted-routes.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { openAttempt, type Run, specOf } from "../runs/run.ts";
import { fill, filledSpec } from "../spec/templates.ts";
import { LEASE_SECONDS } from "./pulls.ts";
import type { RemoteJob } from "./remote.ts";

/** The host fills a run's placeholders, so it would fill braces in a value that was put in here. A parameter it fills once. */
function withInputsAsParams(spec: Spec, inputs: Record<string, string>): Spec {
  const carried = Object.entries(inputs).map(([name, text], at) => ({ name, text, param: `slotwise.input.${at}` }));
  if (carried.length === 0) return spec;
  const renamed = Object.fromEntries(carried.map(({ name, param }) => [name, `{{param.${param}}}`]));
  const params = { ...spec.params, ...Object.fromEntries(carried.map(({ param, text }) => [param, text])) };
  return { ...filledSpec(spec, { params: {}, inputs: renamed }), params };
}

/** What a peer is asked for. `env` is what the run's group, and all runs, have here. */
export function reservationOf(run: Run, job: RemoteJob, from: string, env: Environment): HostedReservation {
  const asking = { from, run: run.id, lease: LEASE_SECONDS, continues: job.remote.continues };
  const { index = 0, seed } = run;
  const spec = specOf(run);
  const { inputs = {} } = openAttempt(run) ?? run;
  if (job.party === undefined) {
    // These have had their effect here, or mean nothing there.
    const { at, caller, slots, priority, limits, delay, maxWait, notify, logDir, seedBase, ...travels } = spec;
    const { count, sweep, seed: isSeeded, maxConcurrent, hold, after, task, ...unswept } = travels;
    const { prune, pruneAfter, pruneFactor, when, always, ...one } = unswept;
    return {
      ...asking,
      whole: {
        spec: { ...withInputsAsParams(one, inputs), seedBase: seed },
        env,
        index: run.index,
        seed,
        taskId: run.taskId,
        scheduledTime: run.origin?.scheduledTime,
      },
    };
  }
  const { task = "", params = {} } = spec.parties?.[job.party] ?? {};
  const values = { index, seed, params: spec.params ?? {}, inputs };
  const filled = Object.entries(params).map(([name, value]) => [name, fill(value, values)]);
  const port = openAttempt(run)?.inherited?.parties?.[job.party]?.port;
  const party = { name: job.party, task, params: Object.fromEntries(filled), timeout: spec.timeout, port };
  return { ...asking, party };
}
