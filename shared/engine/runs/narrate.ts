import { isEnded, isSuccess } from "../../contract/schema/status.ts";
import { counted, formatDuration, SECOND } from "../../contract/units.ts";
import type { Ports } from "../../ports/ports.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { type Run, specOf } from "../../rules/runs/run.ts";
import type { Transition } from "../../rules/runs/transition.ts";

/** Logs and counts a change of status. A sweep's runs are mentioned only once they have had a slot. */
export function narrate({ log, count }: Ports, { before, after, isNew }: Transition): void {
  if (isNew ? after.path.length > 0 : !before) return;
  if (before?.kind === "run" && after.kind === "run" && after.spent.lostHosts > before.spent.lostHosts) {
    count("HostsLost", 1);
    log.warn(`run ${after.id} lost a host, and starts again`, { runId: after.id });
  }
  if (before?.status === after.status) return;
  if (after.kind === "run") {
    if (after.index !== undefined && after.attempts.length === 0) return;
    if (after.status === "starting") count("RunsStarted", 1);
    if (isEnded(after.status) && after.status !== "cancelled")
      count(isSuccess(after.status) ? "RunsSucceeded" : "RunsFailed", 1);
  }
  const name = after.kind === "run" ? specOf(after).name : after.name;
  log.info(`${after.kind} ${after.id} (${name}) ${storyOf(after)}`, { runId: after.id, status: after.status });
}

function storyOf(entry: Entry): string {
  if (isEnded(entry.status)) return entry.status + (entry.reason ? `: ${entry.reason}` : "");
  if (entry.kind === "run") return liveStoryOf(entry);
  return entry.generation > 0 ? "runs again" : `has ${counted(entry.total, entry.kind === "sweep" ? "run" : "step")}`;
}

function liveStoryOf(run: Run): string {
  const attempt = run.attempts.at(-1);
  if (run.status === "queued") return `is queued in group ${specOf(run).group}`;
  const cards = attempt?.jobs.flatMap((job) => job.cards ?? []).join(", ");
  if (run.status === "starting")
    return `got slot ${attempt?.slots.join(", ")} of group ${attempt?.group}${cards ? `, and GPU ${cards}` : ""}`;
  if (run.status === "running") return `is running attempt ${attempt?.number}`;
  if (run.status === "stopping") return `is stopping${run.reason ? `: ${run.reason}` : ""}`;
  if (run.notBefore === undefined || attempt?.endedAt === undefined) return `is ${run.status}`;
  const pause = formatDuration((run.notBefore - attempt.endedAt) / SECOND);
  return `tries again in ${pause}, after attempt ${attempt.number}: ${attempt.verdict?.reason}`;
}
