import { isEnded, isSuccess } from "../../../../shared/contract/schema/status.ts";
import { type Outcome, outcomeOf } from "../../../../shared/rules/jobs/job.ts";
import { peersOf } from "../../../../shared/rules/peers/check.ts";
import { openAttempt, type Run } from "../../../../shared/rules/runs/run.ts";
import type { Check } from "../../checks/check.ts";
import { didWell } from "../../job.ts";
import { labelOf, liveJobsOf, type Placement } from "../placements.ts";
import type { Stage } from "./stage.ts";

/** Unreachable is not lost: home takes a job to be over only when it is, and for what it really came to. */
export function endings({ site, placements }: Stage): Check {
  const { world } = site;
  const judged = new Set<string>();

  const checkOutcome = (placement: Placement, outcome: Outcome): void => {
    const { hosted, jobs } = placement;
    const label = labelOf(placement);
    world.count("remote endings traced");
    const isStartable = hosted !== undefined && !isEnded(hosted.status) && hosted.hosted?.leaseUntil === undefined;
    if (isStartable || liveJobsOf(placement).length > 0)
      world.fail(`unreachable: ${label} is taken to have ${outcome.status}, and is not over`);
    const last = jobs.at(-1);
    if (isSuccess(outcome.status) && !(last && didWell(last)))
      world.fail(`outcome: ${label} is taken to have ${outcome.status}, but its job did not`);
    // A partner that has been revoked is told nothing more.
    if (placements.isDisowned(placement) && outcome.cause === "at-peer") return;
    const isInterrupted = outcome.cause === "lost-host" && hosted?.status === "cancelled";
    if (outcome.status !== hosted?.status && !isInterrupted)
      world.fail(`outcome: ${label} is taken to have ${outcome.status} (${outcome.reason}), but is ${hosted?.status}`);
    if (outcome.exitCode !== undefined && outcome.exitCode !== last?.exitCode)
      world.fail(`outcome: ${label} is given the exit code ${outcome.exitCode}, not ${last?.exitCode}`);
  };

  const checkRun = (run: Run): void => {
    const { id, status, attempts, spent } = run;
    const jobs = attempts.at(-1)?.jobs.filter(({ replaced }) => !replaced) ?? [];
    const remote = jobs.flatMap((job) => (job.remote ? [{ job, placement: placements.named(site, job.name) }] : []));
    const hasFailed = ({ placement }: (typeof remote)[number]): boolean =>
      !isSuccess(placement?.hosted?.status ?? "failed");
    if (isSuccess(status) && remote.some((each) => !each.job.optional && hasFailed(each)))
      world.fail(`outcome: run ${id} ${status}, although a required job at a peer did not`);
    if (status !== "failed" || remote.length === 0 || spent.failedDrivers > 0) return;
    const isDisowned = remote.some(({ placement }) => placement && placements.isDisowned(placement));
    const own = site.scene.batch.jobsOf(run);
    if (!isDisowned && !remote.some(hasFailed) && own.every((job) => job.exitCode === 0))
      world.fail(`outcome: run ${id} failed, but none of its jobs did, here or at a peer`);
  };

  const wasTurnedAway = ({ id, given }: Run): boolean =>
    peersOf(given).some((name) => placements.isDisowned({ home: site, host: { name } })) ||
    placements.ofRun(site, id).some((each) => placements.isCancelledByHost(each));

  return {
    runWritten(before, run) {
      const attempt = run.attempts.at(-1);
      for (const job of attempt?.jobs ?? []) {
        const [placement, outcome] = [placements.named(site, job.name), outcomeOf(job)];
        if (!placement?.wasToldToStart || judged.has(job.name)) continue;
        if (outcome) checkOutcome(placement, outcome);
        else if (attempt?.endedAt === undefined) continue;
        else world.fail(`unreachable: the attempt of ${labelOf(placement)} has ended without word of it`);
        judged.add(job.name);
      }
      if (!before || !isEnded(run.status) || before.status === run.status) return;
      if (openAttempt(before)) checkRun(run);
      else if (run.status === "failed" && !wasTurnedAway(run)) world.fail(`outcome: run ${run.id} failed as it waited`);
    },
  };
}
