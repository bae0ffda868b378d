import { isEnded, isSuccess, type Status } from "../../../shared/contract/schema/status.ts";
import type { Entry } from "../../../shared/rules/runs/entry.ts";
import { setOf } from "../../../shared/rules/runs/id.ts";
import type { RunSet } from "../../../shared/rules/sets/set.ts";
import { didWell } from "../job.ts";
import type { Check, Scene } from "./check.ts";

/** Whether a set has succeeded. `NEEDED` repeats a sweep's `minSucceeded`, as a number of runs. */
function successesOf(set: RunSet, members: Entry[]): boolean[] {
  const good = members.filter(({ status }) => isSuccess(status));
  if (good.length === members.length) return [true];
  const trials = members.filter((member) => member.kind === "run").filter(() => set.kind === "sweep");
  const hasEnough = good.length >= Number(trials[0]?.given.env?.NEEDED ?? Infinity);
  const has = (status: Status): boolean => members.some((member) => member.status === status);
  if (!hasEnough || !has("succeeded") || has("upstream-failed")) return [false];
  // A search that was called off is not saved by the runs that it had finished, unless a rerun has taken it up since.
  const wasCalledOff = has("cancelled") && (set.cancels > 0 || trials.some(({ endedBy }) => endedBy));
  return wasCalledOff ? [false, set.generation > 0 || trials.some(({ rerun }) => rerun)] : [true];
}

/** A run's end agrees with what its jobs did, and a set's with its members'. */
export function outcomes({ world, records, batch }: Scene): Check {
  return {
    runWritten(before, run) {
      const { id, status } = run;
      if (!isEnded(status) || before?.status === status) return;
      const jobs = batch.jobsOf(run);
      // `pruning` and `decisions` check why.
      const isSpared = status === "skipped" && (run.bypassed || run.attempts.at(-1)?.pruned !== undefined);
      if (isSuccess(status) && !isSpared && !jobs.some(didWell))
        world.fail(`outcome: run ${id} ${status}, but none of its jobs did`);
      const blamesJob = status === "failed" && run.attempts.at(-1)?.verdict?.reason === run.reason;
      if (blamesJob && !run.spent.failedDrivers && jobs.every((job) => job.exitCode === 0))
        world.fail(`outcome: run ${id} failed, but none of its jobs did`);
    },
    settled() {
      const entries = [...records.entries.values()];
      for (const set of entries.filter((entry) => entry.kind !== "run")) {
        const members = entries.filter(({ id }) => setOf(id) === set.id);
        const statuses = members.map(({ status }) => status);
        if (statuses.length !== set.total)
          world.fail(`nothing lost: ${set.id} has ${statuses.length} of ${set.total} members`);
        if (!statuses.includes(set.status) || !successesOf(set, members).includes(isSuccess(set.status)))
          world.fail(`sets: ${set.id} is ${set.status}, and its members are ${statuses.join(", ")}`);
      }
    },
  };
}
