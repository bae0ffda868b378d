import { isEnded, isSuccess } from "../../../shared/contract/schema/status.ts";
import { setOf } from "../../../shared/rules/runs/id.ts";
import { didWell } from "../job.ts";
import type { Check, Scene } from "./check.ts";

/** A run's end agrees with what its jobs did, and a set's with its members'. */
export function outcomes({ world, records, batch }: Scene): Check {
  return {
    runWritten(before, run) {
      const { id, status } = run;
      if (!isEnded(status) || before?.status === status) return;
      const jobs = batch.jobsOf(run);
      if (isSuccess(status) && !jobs.some(didWell))
        world.fail(`outcome: run ${id} ${status}, but none of its jobs did`);
      const blamesJob = status === "failed" && run.attempts.at(-1)?.verdict?.reason === run.reason;
      if (blamesJob && !run.spent.failedDrivers && jobs.every((job) => job.exitCode === 0))
        world.fail(`outcome: run ${id} failed, but none of its jobs did`);
    },
    settled() {
      const entries = [...records.entries.values()];
      for (const set of entries.filter((entry) => entry.kind !== "run")) {
        const statuses = entries.filter(({ id }) => setOf(id) === set.id).map(({ status }) => status);
        if (statuses.length !== set.total)
          world.fail(`nothing lost: ${set.id} has ${statuses.length} of ${set.total} members`);
        if (!statuses.includes(set.status) || isSuccess(set.status) !== statuses.every(isSuccess))
          world.fail(`sets: ${set.id} is ${set.status}, and its members are ${statuses.join(", ")}`);
      }
    },
  };
}
