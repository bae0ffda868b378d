import { MINUTE } from "../../shared/contract/units.ts";
import { readClaim } from "./claim.ts";
import { membersOf } from "./family.ts";
import { devicesOf, type Job } from "./job.ts";
import type { JobFiles } from "./job-files.ts";
import { nodeFiles } from "./launch.ts";

/** A job that may have memory on a card. */
export interface Tenant {
  id: string;
  cards: number[];
  pids: number[];
}

const REMEMBERED_MILLISECONDS = MINUTE;

/** Knows which jobs are on the cards, and which have only just left. */
export class Tenants {
  private departed: { tenant: Tenant; at: number }[] = [];

  constructor(
    private readonly files: JobFiles,
    private readonly liveJobs: () => Job[],
  ) {}

  depart(job: Job): void {
    const [at, cards] = [Date.now(), devicesOf(job)];
    this.departed = this.departed.filter((other) => at - other.at < REMEMBERED_MILLISECONDS);
    if (cards.length > 0) this.departed.push({ tenant: { id: job.plan.id, cards, pids: [] }, at });
  }

  /** The jobs that have run at any time since then, which must be within the last minute. */
  since(time: number): Tenant[] {
    const started = this.liveJobs().filter((job) => job.progress.startedAt !== undefined);
    const present = started.flatMap((job) => {
      const files = job.plan.containers.map((_, node) => nodeFiles(this.files.liveFolder(job.plan.id), node).claimFile);
      const pids = files.flatMap(membersOf).map(({ pid }) => pid);
      // A job that ended while no scheduler ran is live until it is adopted.
      const exited = files
        .map(readClaim)
        .every((claim) => claim.state === "taken" && claim.exit && claim.exit.at < time);
      return exited && pids.length === 0 ? [] : { id: job.plan.id, cards: devicesOf(job), pids };
    });
    return [...present, ...this.departed.filter(({ at }) => at >= time).map(({ tenant }) => tenant)];
  }
}
