import { type Job, outcomeOf } from "../jobs/job.ts";

/** Which of the unsent jobs may go now: the required remote ones, each after the last has confirmed, and then the rest. */
export function inStartOrder({ jobs, isGathered }: { jobs: Job[]; isGathered?: boolean }, unsent: Job[]): Job[] {
  const required = jobs.filter(({ remote, optional, replaced }) => remote && !optional && !replaced);
  if (required.length > 0 && !isGathered) return [];
  // The others get its address as they start, so an optional party is asked once before that.
  const isUnasked = ({ remote, optional }: Job): boolean =>
    optional === true && remote !== undefined && !remote.wasAsked;
  if (unsent.length === jobs.length && unsent.some(isUnasked)) return [];
  const open = required.filter((job) => job.remote?.state !== "started" && !outcomeOf(job));
  if (open.some(({ sent }) => sent > 0)) return [];
  return (open.length > 0 ? open : unsent).filter(({ remote }) => !remote || remote.state === "ready");
}
