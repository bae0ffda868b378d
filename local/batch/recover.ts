import { readdirSync } from "node:fs";
import { uptime } from "node:os";
import { Refusal } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { Job } from "./job.ts";
import type { JobFiles } from "./job-files.ts";
import { replaceLostClaims, runningWrapper } from "./lost-claims.ts";

/** The live jobs that an earlier runner left, oldest first, with their files mended. */
export function recoverJobs(files: JobFiles, log: Log): Job[] {
  for (const id of files.sparedIds()) mendJob(files, id, log);
  const bootedAt = Date.now() - uptime() * SECOND;
  const jobs: Job[] = [];
  for (const id of files.liveIds()) {
    const job = files.read(id);
    const folder = files.liveFolder(id);
    if (!job) {
      dropUnrecorded(files, id, log);
      continue;
    }
    files.keepSpare(id);
    // Claims are not synced, so after a power cut a missing one does not show that the job never ran.
    if ((job.progress.startedAt ?? bootedAt) < bootedAt) replaceLostClaims(job, folder);
    jobs.push(job);
  }
  for (const id of files.sparedIds()) if (!jobs.some(({ plan }) => plan.id === id)) files.dropSpare(id);
  return jobs.sort((a, b) => a.plan.createdAt - b.plan.createdAt);
}

/** Puts back what is lost of a job's folder. Its log cannot be. */
export function mendJob(files: JobFiles, id: string, log: Log): void {
  if (!files.mend(id)) return;
  const [job, folder] = [files.read(id), files.folderOf(id)];
  if (job && folder) replaceLostClaims(job, folder);
  log.warn(`the record in ${folder} was lost or damaged, and is put back from the store`);
}

function dropUnrecorded(files: JobFiles, id: string, log: Log): void {
  const folder = files.liveFolder(id);
  // With nothing beside the record it was never accepted, and nothing was spawned.
  if (readdirSync(folder).every((name) => name.endsWith(".jsonl"))) return void files.discard(id);
  const pid = runningWrapper(folder);
  const damage = `${folder}/job.jsonl is damaged, and the store has no copy of it`;
  if (pid !== undefined) {
    const wayBack = `Start again when the job has ended, or end it with \`kill -- -${pid}\``;
    throw new Refusal(`${damage}, so nothing says which GPUs its job holds. ${wayBack}.`);
  }
  files.archive(id);
  log.warn(`${damage}, so its job counts as lost`);
}
