import { RUN_PARAMETER } from "../../shared/contract/protocol.ts";
import type { Card } from "../../shared/rules/scheduling/card.ts";
import { devicesOf, type Job } from "./job.ts";
import { wantedCards } from "./placement.ts";

/** The cards that a job holds or waits for without a grant. No ledger knows of these. */
export function ungrantedCards(job: Job, queues: ReadonlyMap<string, Card[]>): number[] {
  const { containers, queue, granted = [] } = job.plan;
  const cards =
    job.progress.startedAt === undefined ? wantedCards(containers, queues.get(queue) ?? []) : devicesOf(job);
  return cards.filter((index) => !granted.includes(index));
}

/** The run that has taken each such card: the one that holds it, or else the first of `jobs` that waits for it. */
export function takenCards(jobs: Job[], queues: ReadonlyMap<string, Card[]>): Map<number, string> {
  const taken = new Map<number, string>();
  for (const job of jobs) {
    for (const index of ungrantedCards(job, queues)) {
      if (taken.has(index) && job.progress.startedAt === undefined) continue;
      taken.set(index, job.plan.parameters[RUN_PARAMETER] ?? job.plan.name);
    }
  }
  return taken;
}
