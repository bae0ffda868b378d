import { stripVTControlCharacters } from "node:util";
import type { Explanation } from "../../contract/api/views.ts";
import { isEnded, isFailure, isSuccess } from "../../contract/schema/status.ts";
import { formatDuration, formatInstant, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { pollJobs } from "../../engine/jobs/poll.ts";
import { readUsers } from "../../engine/people/users.ts";
import { blockerSearch, blockerText, cleanedParents } from "../../engine/runs/blockers.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { hasEndedFor } from "../../engine/runs/review.ts";
import { readEntries } from "../../engine/runs/store.ts";
import { runsOf } from "../../engine/runs/traverse.ts";
import { type Observation, observationOf, outcomeOf } from "../../rules/jobs/job.ts";
import { isSameUser } from "../../rules/people/access.ts";
import { isPruned } from "../../rules/results/run-results.ts";
import { failedJobOf } from "../../rules/runs/attempt.ts";
import { setOf } from "../../rules/runs/id.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { type Attempt, isUndecided, openAttempt, type Run, specOf, startOf } from "../../rules/runs/run.ts";
import { graceOf } from "../../rules/scheduling/holders.ts";
import { type RunSet, sweepStepIds } from "../../rules/sets/set.ts";
import { cardsView, instantView, setView } from "./views.ts";
import { explainQueued, type Queued } from "./why-queued.ts";
import { remoteClauses } from "./why-remote.ts";

/** One sentence on what an entry waits for or why it ended, and what to do about it. */
export async function explain(context: Context, id: string): Promise<Explanation> {
  const entry = await findEntry(context, id);
  if (entry.kind !== "run") return explainSet(context, entry);
  const { why, startsBy } = await explainRun(context, entry);
  return { id, status: entry.status, why: `Run ${id} ${why}.`, startsBy: instantView(startsBy) };
}

async function explainSet(context: Context, set: RunSet): Promise<Explanation> {
  const { status, counts, pruned, reason } = await setView(context, set);
  const all = Object.entries({ ...counts, skipped: (counts.skipped ?? 0) - pruned, pruned });
  const summary = all.filter(([, count]) => count > 0).map(([each, count]) => `${count} ${each}`);
  const hadEnough = status === "succeeded" && reason !== null;
  const need = set.minSucceeded === undefined || !reason ? "" : needClause(set.minSucceeded, hadEnough);
  const opening = `The ${set.kind} ${set.id} has ${summary.join(", ")}${need}`;
  // A step that had enough good runs is not why its pipeline failed.
  const steps = await readEntries(context, isEnded(status) ? sweepStepIds(set) : []);
  const fine = steps.filter(({ value }) => isSuccess(value.status)).map(({ value }) => value.id);
  // The run that tells most: a failure before what it caused, and what waits before what runs.
  const telling = isEnded(status)
    ? ([["failed", "timed-out"], ["cancelled"], ["upstream-failed"]] as const)
    : ([["queued"], ["starting", "stopping"], ["held"], ["running"], ["waiting"]] as const);
  for (const statuses of isSuccess(status) && !hadEnough ? [] : telling) {
    for await (const { run } of runsOf(context, set, { status: [...statuses] })) {
      if (!statuses.some((each) => each === run.status) || fine.includes(setOf(run.id) ?? "")) continue;
      const { why, startsBy } = await explainRun(context, run, set.id);
      return { id: set.id, status, why: `${opening}; run ${run.id} ${why}.`, startsBy: instantView(startsBy) };
    }
  }
  return { id: set.id, status, why: `${opening}.`, startsBy: null };
}

function needClause(needed: number, hadEnough: boolean): string {
  return hadEnough ? `, which is enough, since ${needed} had to succeed` : `, and ${needed} had to succeed`;
}

async function explainRun(context: Context, run: Run, subject = run.id): Promise<Queued> {
  const { why, startsBy } =
    run.status === "queued"
      ? await explainQueued(context, run)
      : { why: await explainUnqueued(context, run, subject), startsBy: undefined };
  return { why: [why, ...remoteClauses(run, context.clock.now())].join("; "), startsBy };
}

async function explainUnqueued(context: Context, run: Run, subject: string): Promise<string> {
  const attempt = openAttempt(run);
  if (attempt) return explainActive(context, run, attempt);
  if (isEnded(run.status)) return explainEnded(context, run, subject);
  if (run.status === "held") return `is held; \`slotwise release ${subject}\` lets it start`;
  if (run.cleared < run.after.length) {
    const left = run.after.slice(run.cleared);
    const parents = (await readEntries(context, left)).map(({ value }) => value);
    const first = left.find((id) => !parents.some((parent) => parent.id === id && hasEndedFor(run, parent))) ?? left[0];
    return `waits for ${first}, which it comes after; \`slotwise why ${first}\` says more`;
  }
  if (isUndecided(run)) return `waits for ${run.nextLook?.waitsFor ?? "its condition and values to be decided"}`;
  if (run.gathering) return "waits for its peers before it joins the queue here";
  const left = formatDuration(Math.max(0, (run.notBefore ?? 0) - context.clock.now()) / SECOND);
  const latest = run.attempts.at(-1);
  if (!latest)
    return `is delayed until ${formatInstant(run.notBefore ?? 0)}, in ${left}; \`slotwise edit ${subject} --delay 0\` ends that`;
  return `tries again in ${left}, after attempt ${latest.number} (${latest.verdict?.reason}); ${logsCommand(run, latest)} shows it`;
}

async function explainActive(context: Context, run: Run, attempt: Attempt): Promise<string> {
  if (attempt.slots.length === 0 || attempt.isVacated) {
    const state = attempt.verdict
      ? `is stopping (${run.reason ?? "the other parties have finished"})`
      : `is ${run.status}`;
    return `${state}, and holds no slot here`;
  }
  const { cards } = cardsView(attempt);
  const slots = `slot ${attempt.slots.join(", ")} of group ${attempt.group}${cards.length > 0 ? ` and GPU ${cards.join(", ")}` : ""}`;
  if (attempt.verdict) {
    const by = await byWhom(context, run);
    return `is stopping (${by ? `it was cancelled${by}` : (run.reason ?? "the other parties have finished")}), and keeps ${slots} until its jobs have ended; a job gets ${formatDuration(graceOf(context.settings, run.given.grace) / SECOND)} after SIGTERM`;
  }
  if (attempt.isLeased)
    return `has ${slots}, and waits for the peer that sent it to start it, until ${formatInstant(run.hosted?.leaseUntil ?? 0)}`;
  const unconfirmed = attempt.jobs.some(
    (job) => job.remote && !job.optional && job.remote.state !== "started" && !outcomeOf(job),
  );
  if (unconfirmed && startOf(attempt) === undefined)
    return `has ${slots}, and starts together with its parties at peers`;
  const waiting = attempt.jobs.find((job) => !job.remote && job.copies[0]?.startedAt === undefined && !outcomeOf(job));
  if (!waiting) {
    const elapsed = formatDuration((context.clock.now() - (startOf(attempt) ?? 0)) / SECOND);
    return `has been running in ${slots} for ${elapsed}; \`slotwise logs ${run.id} --follow\` shows its output`;
  }
  const report = (await pollJobs(context, [run])).reports.get(waiting.copies[0]?.id ?? "");
  if (!report) return `has ${slots}, and its job is being submitted`;
  if (report.phase === "starting") return `has ${slots} and a host, which is fetching its image`;
  const reason = report.reason ?? `it is ${report.state} in queue ${waiting.queue}, and a new host takes a few minutes`;
  const advice = context.settings.hostProcesses
    ? "it starts when another job ends"
    : "`slotwise doctor` checks quotas and capacity";
  return `has ${slots}, but its job has no capacity yet: ${reason}; ${advice}`;
}

async function explainEnded(context: Context, run: Run, subject: string): Promise<string> {
  const rerun = `\`slotwise rerun ${subject}\``;
  if (isPruned(run)) return `was skipped (${run.reason}); \`slotwise rerun ${run.id} --force\` lets it run to its end`;
  if (!isFailure(run.status)) return run.status === "skipped" ? `was skipped (${run.reason})` : "succeeded";
  if (run.status === "upstream-failed") return explainBlocked(context, run, rerun);
  if (run.status === "cancelled") {
    const blocker = run.endedBy === "fail-fast" && subject === run.id && (await blockerSearch(context)(run));
    const advice = blocker ? `\`slotwise rerun ${blocker.id}\` revives it` : `${rerun} runs it again`;
    return `was cancelled${run.endedBy === "fail-fast" ? `: ${run.reason}` : await byWhom(context, run)}; ${advice}`;
  }
  if (run.status === "failed" && isUndecided(run))
    return `failed without a job: ${run.reason}; mend that with \`edit\` and then ${rerun}, or rerun an earlier step with \`--force\``;
  const attempt = run.attempts.at(-1);
  const verdict = attempt?.endedAt === run.endedAt ? attempt?.verdict : undefined;
  const edit = (flag: string): string => `raise the limit with \`slotwise edit ${subject} ${flag}\`, then ${rerun}`;
  if (verdict?.cause === "stall")
    return `timed out: ${run.reason}; ${edit(`--stall-timeout ${formatDuration((run.given.stallTimeout ?? 0) * 2)}`)}`;
  if (run.status === "timed-out") {
    const flag =
      verdict && verdict.cause !== "max-wait" ? `--timeout ${formatDuration(specOf(run).timeout * 2)}` : "--max-wait D";
    return `timed out: ${run.reason}; ${edit(flag)}`;
  }
  if (verdict?.cause === "out-of-memory") return `failed: ${run.reason}; ${edit("--memory SIZE")}`;
  const failed = verdict && attempt && failedJobOf(attempt);
  const line = failed && (await lastLine(context, observationOf(failed.job, failed.rank)));
  const logs = failed ? `see ${logsCommand(run, attempt)}, ` : "";
  return `failed: ${run.reason}${line ? `, after printing ${JSON.stringify(line)}` : ""}; ${logs}fix it with \`edit\` or \`env set\`, then ${rerun}`;
}

/** Somebody who works alone need not be told. */
async function byWhom(context: Context, run: Run): Promise<string> {
  if (run.canceller === undefined) return "";
  const isAlone = isSameUser(run.canceller, userOf(run)) && (await readUsers(context)).length === 0;
  return isAlone ? "" : ` by ${run.canceller}`;
}

async function explainBlocked(context: Context, run: Run, rerun: string): Promise<string> {
  const opening = run.attempts.length > 0 ? "did not start again" : "never started";
  const [blocker, [cleaned]] = await Promise.all([blockerSearch(context)(run), cleanedParents(context, run)]);
  if (cleaned && !blocker)
    return `${opening}: ${cleaned}, which it comes after, has been cleaned; ${rerun} starts it all the same`;
  if (!blocker) return `${opening}: ${run.reason}; ${rerun} runs it again`;
  const advice = `\`slotwise rerun ${blocker.id}\`${cleaned ? ` and then ${rerun}` : ""} revives it`;
  return `${opening}: ${blockerText(blocker)}; ${advice}`;
}

/** The command that prints the log of the job that failed. */
function logsCommand(run: Run, attempt: Attempt): string {
  const { job, rank = 0 } = failedJobOf(attempt) ?? {};
  return `\`slotwise logs ${run.id}${job?.party ? ` --party ${job.party}` : ""}${rank > 0 ? ` --rank ${rank}` : ""}\``;
}

/** The last line that a job wrote, for a one-sentence explanation. It is optional, so a failure gives nothing. */
async function lastLine(context: Context, job: Observation | undefined): Promise<string | undefined> {
  const lines = job?.logStream ? await context.executor.tailLog(job.logStream, job).catch(() => []) : [];
  return lines
    .map((line) => stripVTControlCharacters(line).trim())
    .findLast((line) => line !== "")
    ?.slice(-200);
}
