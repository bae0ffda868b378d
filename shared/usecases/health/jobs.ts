import { formatDuration, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { pollJobs } from "../../engine/jobs/poll.ts";
import { isRun, readEntries } from "../../engine/runs/store.ts";
import { readLedgers } from "../../engine/scheduling/ledger.ts";
import { queueEntries } from "../../engine/scheduling/queue.ts";
import { queueOf } from "../../ports/keys.ts";
import { orElse, problem, type Result, unknown, warning } from "../../rules/finding.ts";
import { type Job, outcomeOf, STUCK_AFTER } from "../../rules/jobs/job.ts";
import { pendingJobs } from "../../rules/peers/remote.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { holderIds } from "../../rules/scheduling/ledger.ts";

/** A run that holds slots, and its first job that has yet to start. */
export interface Waiting {
  run: Run;
  job: Job;
}

export async function waitingJobs(context: Context): Promise<Waiting[]> {
  const ledgers = await readLedgers(context, "group", await groupNames(context));
  const ids = holderIds(ledgers.values());
  return (await readEntries(context, ids)).filter(isRun).flatMap(({ value: run }) => {
    const attempt = openAttempt(run);
    // These wait for a peer, which has checks of its own.
    if (attempt?.isLeased || pendingJobs(run).some(({ remote, optional }) => !optional && remote.state !== "started"))
      return [];
    const job = attempt?.jobs.find(
      (each) => !each.remote && each.copies[0]?.startedAt === undefined && !outcomeOf(each),
    );
    return job ? [{ run, job }] : [];
  });
}

export async function checkStuckJobs(context: Context, waiting: Waiting[]): Promise<Result[]> {
  const now = context.clock.now();
  const late = waiting.filter(({ job }) => now - job.readyAt > STUCK_AFTER);
  const { reports } = await pollJobs(
    context,
    late.map(({ run }) => run),
  );
  const results = late.flatMap(({ run: { id }, job }): Result[] => {
    const opening = `Run ${id} has held its slots for ${formatDuration((now - job.readyAt) / SECOND)}`;
    const cancel = `\`slotwise cancel ${id}\` frees its slots.`;
    const [copy] = job.copies;
    if (!copy) {
      const log = context.settings.hostProcesses ? "the scheduler's output" : "the run-step Lambda's log";
      return [problem(`${opening}, but its job has not been submitted.`, `Look for errors in ${log}. ${cancel}`)];
    }
    const report = reports.get(copy.id);
    if (!report) return [unknown(`${opening}, and Batch did not say why.`, `Try again in a minute. ${cancel}`)];
    // It has started since the run was last written.
    if (report.startedAt !== undefined || report.endedAt !== undefined) return [];
    const reason = report.reason ? `: ${report.reason}` : "";
    const summary = `${opening}, and its job is still ${report.state} in queue ${job.queue}${reason}`;
    if (context.settings.hostProcesses) {
      const mend = "It starts when other jobs free the GPUs that it names. `slotwise gpus` shows who has them.";
      return [warning(summary, mend)];
    }
    const mend =
      report.phase === "starting"
        ? "Check that the subnets can reach the image's registry, and that the image fits the disk."
        : "Mend any finding on quotas or queues. Otherwise the class is at its maxvCpus, EC2 has no such host to spare, or hosts cannot reach ECS: try another --gpu-type, or drop --spot.";
    return [problem(summary, `${mend} ${cancel}`)];
  });
  return orElse(results, `No job has waited ${formatDuration(STUCK_AFTER / SECOND)} to start.`);
}

export async function checkPausedGroups(context: Context): Promise<Result[]> {
  const results: Result[] = [];
  for (const { name, paused } of (await readLedgers(context, "group", await groupNames(context))).values()) {
    if (!paused) continue;
    // An entry in the queue is only a hint.
    const { pk, prefix } = queueOf(name);
    const ids = (await queueEntries.page(context, pk, { prefix, limit: 25 })).items.map(({ value }) => value.id);
    const queued = (await readEntries(context, ids)).find(({ value }) => value.status === "queued")?.value;
    if (!queued) continue;
    const summary = `Group ${name} is paused, and runs such as ${queued.id} are queued in it.`;
    results.push(problem(summary, `\`slotwise group resume ${name}\` lets them start.`));
  }
  return orElse(results, "No run is queued in a paused group.");
}
