import type { Ports } from "../../ports/ports.ts";
import { findCopy } from "../../rules/jobs/job.ts";
import { type Run, unwantedJobIds } from "../../rules/runs/run.ts";
import type { Transition } from "../../rules/runs/transition.ts";

/** Terminates the jobs that a write has made unwanted. Their slots stay taken until Batch reports the end. */
export async function terminateUnwanted(ports: Ports, { before, after }: Transition): Promise<void> {
  if (after.kind !== "run") return;
  const asked = unwantedJobIds(before?.kind === "run" ? before : undefined);
  const ids = unwantedJobIds(after).filter((id) => !asked.includes(id));
  await Promise.all(ids.map((id) => ports.executor.stop(id, after.reason ?? "the run no longer needs this job")));
}

/** A twin that turns up after its attempt has ended has no slot. */
export async function terminateIfStray(ports: Ports, run: Run | undefined, jobId: string): Promise<void> {
  const jobs = run?.attempts.flatMap((attempt) => attempt.jobs) ?? [];
  if (!jobs.some((job) => findCopy(job, jobId))) await ports.executor.stop(jobId, "its attempt is over");
}
