import type { Transition } from "../runs/commit.ts";
import type { Services } from "../services.ts";
import { unwantedJobIds } from "./job.ts";

/** Terminates the jobs that a write has made unwanted. Their slots stay taken until Batch reports the end. */
export async function terminateUnwanted(services: Services, { before, after }: Transition): Promise<void> {
  if (after.kind !== "run") return;
  const asked = unwantedJobIds(before?.kind === "run" ? before : undefined);
  const ids = unwantedJobIds(after).filter((id) => !asked.includes(id));
  await Promise.all(ids.map((id) => terminate(services, id, after.reason ?? "the run no longer needs this job")));
}

export async function terminate({ batch }: Services, jobId: string, reason: string): Promise<void> {
  await batch.terminateJob({ jobId, reason: `Slotwise: ${reason}`.slice(0, 256) });
}
