import { attemptOf, runOf, type SimulatedJob, workerOf } from "../job.ts";
import type { Check, Scene } from "./check.ts";

/** One job per attempt and party. A hidden job is the one stated exception. */
export function jobs({ world, records, batch }: Scene): Check {
  const byWorker = new Map<string, SimulatedJob[]>();
  const strayMinutes = new Map<SimulatedJob, number>();
  /** Nobody wants it and nobody has terminated it. Slotwise cannot know of a hidden job until it hears. */
  const isStray = (job: SimulatedJob): boolean => {
    const attempt = records.run(runOf(job))?.attempts.at(-1);
    const isWanted = !attempt?.verdict && attempt?.jobs.some(({ copies }) => copies[0]?.id === job.id);
    return !isWanted && !job.isTerminated && (!job.wasHidden || job.wasAnnounced === true);
  };
  return {
    jobSubmitted(job) {
      world.count("jobs");
      const earlier = byWorker.get(workerOf(job)) ?? [];
      byWorker.set(workerOf(job), [...earlier, job]);
      const twins = earlier.filter((other) => other.name === job.name || !other.lostItsHost);
      if (twins.length > 0) world.count("twins");
      const isExcused = (twin: SimulatedJob) => twin.wasHidden || earlier.some((other) => isReplaced(twin, other));
      if (!twins.every(isExcused)) world.fail(`one job per attempt: ${workerOf(job)} got a second job, ${job.id}`);
      for (const other of batch.live) {
        if (!other.wasHidden && runOf(other) === runOf(job) && attemptOf(other) !== attemptOf(job))
          world.fail(`one job per attempt: ${attemptOf(job)} began while ${attemptOf(other)} was live`);
      }
    },
    everyCalmMinute() {
      for (const job of [...batch.live].filter(isStray)) {
        strayMinutes.set(job, (strayMinutes.get(job) ?? 0) + 1);
        if (strayMinutes.get(job) === 4) world.fail(`one job per attempt: nobody terminates the unwanted ${job.id}`);
      }
    },
    leftovers: () => [...batch.live].map((job) => `${job.id} is live`),
  };
}

/** The job that counted was the hidden one, and it lost its host. */
function isReplaced(twin: SimulatedJob, other: SimulatedJob): boolean {
  return other.name === twin.name && other.wasHidden && other.lostItsHost === true;
}
