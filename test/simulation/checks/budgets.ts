import type { Budget } from "../../../shared/contract/schema/money.ts";
import { MINUTE, SECOND } from "../../../shared/contract/units.ts";
import { openAttempt, type Run } from "../../../shared/rules/runs/run.ts";
import { workerOf } from "../job.ts";
import type { Grant } from "../spending.ts";
import { BEAT } from "../world.ts";
import {
  appliesTo,
  appliesToRun,
  lastAccrualOf,
  maySeemSpent,
  periodOf,
  reallyUsed,
  sizeOf,
  surelyUsed,
} from "./balances.ts";
import type { Check, Scene } from "./check.ts";

/** Without faults: the time between two passes, which fall on beats, and that which a pass takes. */
const HOLDS_WITHIN = MINUTE + BEAT + 2 * SECOND;
/** Batch then takes up to two seconds to stop a job, and as long again for its child nodes. */
const STOPS_WITHIN = HOLDS_WITHIN + 4 * SECOND;

/** A budget is passed by no more than the stated bound, and stops nothing unless it is spent. */
export function budgets(scene: Scene): Check {
  const { world, records, spending, batch } = scene;
  if (!world.team) return {};
  const { policies } = records;
  const hasPasses = world.isFaultFree && !world.lacksReconciler;

  /** The budgets that have been as they are, and in this period, ever since then. */
  const steadySince = (instant: number): [string, Budget][] =>
    Object.entries(policies.current.budgets).filter(
      ([name, budget]) =>
        policies.changedAt((policy) => policy.budgets[name]) < instant &&
        periodOf(budget, world.clock.now()).from <= instant,
    );

  /** Under faults the bound is in passes that succeed, and without them it is also in seconds. */
  const checkGrant = ({ decidedAt }: Grant, run: Run): void => {
    const isFor = ([, budget]: [string, Budget]): boolean => appliesToRun(budget, run);
    for (const [name, budget] of steadySince(decidedAt).filter(isFor)) {
      const accruedAt = lastAccrualOf(scene, name, decidedAt);
      if (accruedAt === undefined) continue;
      world.count("grants checked against a budget");
      const used = surelyUsed(scene, budget, accruedAt, decidedAt);
      if (used >= sizeOf(budget))
        world.fail(`budget: run ${run.id} was granted with ${used} of ${name}'s ${sizeOf(budget)} used`);
    }
    const passAgo = world.clock.now() - HOLDS_WITHIN;
    for (const [name, budget] of hasPasses ? steadySince(passAgo).filter(isFor) : []) {
      if (reallyUsed(scene, budget, passAgo) >= sizeOf(budget))
        world.fail(`budget: run ${run.id} was granted over a minute after ${name} was spent`);
    }
  };

  return {
    slotsGranted(grant) {
      const run = records.run(grant.holder.id);
      if (run?.ticket === grant.holder.ticket) checkGrant(grant, run);
    },

    passEnded(beganAt) {
      for (const [name, budget] of steadySince(beganAt)) {
        if (surelyUsed(scene, budget, beganAt) < sizeOf(budget)) continue;
        world.count("passes with a spent budget");
        const bears = (run: Run): boolean => appliesToRun(budget, run);
        if (records.runs().some((run) => run.status === "queued" && bears(run)))
          world.count("passes with runs that a budget holds");
        for (const run of budget.then === "stop" ? records.runs().filter(bears) : []) {
          const attempt = openAttempt(run);
          const hadStarted = batch.jobsOf(run).some(({ createdAt }) => createdAt < beganAt);
          if (attempt && hadStarted && !attempt.verdict)
            world.fail(`budget: a pass left run ${run.id} running, though ${name} was spent`);
        }
      }
    },

    everySecond() {
      const passAgo = world.clock.now() - STOPS_WITHIN;
      for (const [name, budget] of hasPasses && batch.live.size > 0 ? steadySince(passAgo) : []) {
        if (budget.then !== "stop" || reallyUsed(scene, budget, passAgo) < sizeOf(budget)) continue;
        for (const job of batch.live) {
          const { payer, grant } = spending.meters.get(job.id) ?? {};
          // One that was granted while a pass was counting is left to the next.
          const isDue = (grant?.writtenAt ?? 0) < passAgo;
          if (payer && isDue && appliesTo(budget, payer, job.gpus))
            world.fail(`budget: ${workerOf(job)} still runs over a minute after ${name} was spent`);
        }
      }
    },

    runWritten(before, run) {
      const [was, name] = [before, run].map((each) => each?.attempts.at(-1)?.requeue?.budget);
      if (name === undefined || was !== undefined) return;
      world.count("stops for a budget");
      const since = scene.writerBeganAt();
      const isJustified = policies.from(since).some(({ budgets: { [name]: budget } }) => {
        return budget?.then === "stop" && appliesToRun(budget, run) && maySeemSpent(scene, budget, since);
      });
      if (!isJustified) world.fail(`budget: run ${run.id} was stopped for ${name} without cause`);
    },
  };
}
