import { isActive } from "../../../shared/contract/schema/status.ts";
import { SECOND } from "../../../shared/contract/units.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import type { Check, Scene } from "./check.ts";
import { checkNotLate } from "./lateness.ts";

/** `timeout` and `maxWait` never strike early, and without faults they strike on time. */
export function deadlines({ world, records, batch }: Scene): Check {
  /** When each run last joined the queue. The write may land long after its writer read the clock. */
  const joined = new Map<string, { earliest: number; latest: number }>();
  const retimed = new Map<string, number>();
  const startOf = (run: Run): number => Math.min(...batch.jobsOf(run).map(({ startedAt = Infinity }) => startedAt));
  const verdictOf = (run: Run | undefined) => run?.attempts.at(-1)?.verdict;

  return {
    runWritten(before, run) {
      const { id, status, given } = run;
      const now = world.clock.now();
      if (status === "queued" && before?.status !== "queued")
        joined.set(id, { earliest: run.queuedAt ?? now, latest: now });

      if (before && before.given.timeout !== given.timeout) retimed.set(id, now);
      const wasActive = before !== undefined && isActive(before.status);
      const verdict = wasActive && !verdictOf(before) ? verdictOf(run) : undefined;
      const leftQueue = status === "timed-out" && before?.status === "queued";
      if (verdict?.status !== "timed-out" && !leftQueue) return;
      world.count("deadlines traced");
      if (verdict?.cause === "stall") {
        if (given.env?.OUTPUT !== "none" || now < startOf(run) + (given.stallTimeout ?? Infinity) * SECOND)
          world.fail(`early: run ${id} had not stalled`);
        return;
      }
      const isMaxWait = leftQueue || verdict?.cause === "max-wait";
      const [since, seconds] = isMaxWait ? [joined.get(id)?.earliest, given.maxWait] : [startOf(run), given.timeout];
      if (now < (since ?? Infinity) + (seconds ?? Infinity) * SECOND)
        world.fail(`early: run ${id} timed out before its ${isMaxWait ? "maxWait" : "timeout"}`);
    },
    everySecond() {
      for (const run of records.runs()) {
        const { maxWait, timeout } = run.given;
        if (
          (maxWait ?? timeout ?? run.given.stallTimeout) === undefined ||
          (run.status !== "queued" && !isActive(run.status))
        )
          continue;
        const jobs = run.status === "queued" ? [] : batch.jobsOf(run);
        if (jobs.length > 0 && jobs.every((job) => job.isTerminated || !batch.live.has(job))) continue;
        const start = jobs.length > 0 ? startOf(run) : Infinity;
        checkNotLate(
          world,
          run,
          "the timeout",
          Math.max(retimed.get(run.id) ?? 0, start + (timeout ?? Infinity) * SECOND),
        );
        const required = jobs.filter(({ env }) => !run.given.parties?.[env.SLOTWISE_PARTY ?? ""]?.optional);
        const lastStart = Math.max(...required.map(({ startedAt = Infinity }) => startedAt));
        if (run.given.env?.OUTPUT === "none" && required.some((job) => batch.live.has(job)))
          checkNotLate(world, run, "the stall timeout", lastStart + (run.given.stallTimeout ?? Infinity) * SECOND);
        if ((start === Infinity || lastStart === Infinity) && !run.isRequeued)
          checkNotLate(world, run, "the maxWait", (joined.get(run.id)?.latest ?? 0) + (maxWait ?? Infinity) * SECOND);
      }
    },
  };
}
