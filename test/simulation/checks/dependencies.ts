import { isEnded, isSuccess } from "../../../shared/contract/schema/status.ts";
import { rootOf } from "../../../shared/rules/runs/id.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { isCancelled } from "../../../shared/rules/sets/barrier.ts";
import { didWell } from "../job.ts";
import type { Check, Scene } from "./check.ts";

function hasFailed({ status, endedBy }: Run): boolean {
  return !isSuccess(status) && status !== "upstream-failed" && endedBy !== "fail-fast";
}

/** No run starts before its parents, succeeds on a result that was replaced, or stays blocked by a mended failure. */
export function dependencies({ world, records, batch }: Scene): Check {
  const haveSucceeded = new Set<string>();
  const haveEnded = new Set<string>();
  const hasSucceeded = (parent: string): boolean => isSuccess(records.entries.get(parent)?.status ?? "failed");
  const endOf = (run: Run): number =>
    Math.min(
      run.endedAt ?? Infinity,
      ...batch.jobsOf(run).flatMap((job) => (run.status === "succeeded" && didWell(job) && job.endedAt) || []),
    );

  /** A rerun leaves a step blocked that would only end again, as it does after a failure outside its pipeline. */
  const isObstacle = (run: Run): boolean =>
    hasFailed(run) ||
    (run.endedBy === "fail-fast" &&
      run.after.some((parent) => rootOf(parent) !== rootOf(run.id) && !hasSucceeded(parent)));

  function* disagreements(run: Run): Generator<string> {
    const { id, status, after } = run;
    // A cancel of its sweep or pipeline may overtake the rerun that would have revived it.
    const isUnwanted = isCancelled(run, records.barrier(id));
    if (run.endedBy === "fail-fast" && !isUnwanted && !records.runsOf(rootOf(id)).some(isObstacle))
      yield `fail fast: run ${id} is still blocked, although no step has failed`;
    if (status === "upstream-failed" && !isUnwanted && after.every(hasSucceeded))
      yield `dependencies: run ${id} was never revived`;
    if (!isSuccess(status)) return;
    // `outcomes` holds a set's status to its members'.
    for (const parent of run.given.always ? [] : after.flatMap((each) => records.entries.get(each) ?? []))
      if (!isSuccess(parent.status)) yield `dependencies: run ${id} ${status} after ${parent.id}, now ${parent.status}`;
    const startedAt = run.bypassed ? Infinity : Math.max(...batch.jobsOf(run).map((job) => job.createdAt));
    for (const parent of after.flatMap((each) => records.runsOf(each)))
      if (startedAt < endOf(parent)) yield `dependencies: run ${id} last started before ${parent.id} last ended`;
  }

  return {
    entryWritten(_, after) {
      if (after && isSuccess(after.status)) haveSucceeded.add(after.id);
      if (after && isEnded(after.status)) haveEnded.add(after.id);
    },
    granted(run) {
      const [done, verb] = run.given.always ? [haveEnded, "ended"] : [haveSucceeded, "succeeded"];
      if (run.after.some((parent) => !haveSucceeded.has(parent))) world.count("starts after a failure");
      const early = run.after.find((parent) => !done.has(parent));
      if (early) world.fail(`dependencies: run ${run.id} started although ${early} has never ${verb}`);
    },
    settled() {
      for (const run of records.runs()) for (const violation of disagreements(run)) world.fail(violation);
    },
  };
}
