import { isSuccess } from "../../../shared/contract/schema/status.ts";
import { runOf } from "../job.ts";
import type { Check, Scene } from "./check.ts";
import { checkNotLate } from "./lateness.ts";

/** Batch lets a job go on when a child node dies. Slotwise has to stop it, and must not call it a success. */
export function nodes({ world, records, batch }: Scene): Check {
  return {
    jobSubmitted(job) {
      const wanted = Number(job.env.NODES ?? 0);
      if (wanted > 0) world.count("multi-node jobs");
      if (job.nodes !== wanted) world.fail(`nodes: ${job.id} has ${job.nodes} nodes, not ${wanted}`);
    },
    runWritten(_, run) {
      const isSpared = run.status === "skipped" && (run.bypassed || run.attempts.at(-1)?.pruned);
      if (!isSuccess(run.status) || isSpared || run.given.nodes === undefined) return;
      if (batch.jobsOf(run).every((job) => job.childDiedAt !== undefined))
        world.fail(`nodes: run ${run.id} ${run.status}, although a child node died`);
    },
    everySecond() {
      for (const job of batch.live) {
        const run = records.run(runOf(job));
        if (run && job.childDiedAt !== undefined && !job.isTerminated)
          checkNotLate(world, run, "the death of a child node", job.childDiedAt);
      }
    },
  };
}
