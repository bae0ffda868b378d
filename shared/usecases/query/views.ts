import type { AttemptView, EntryView, JobView, RunView, SetView } from "../../contract/api/views.ts";
import { isEnded, type Status } from "../../contract/schema/status.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { allAttempts, isSet, readEntries } from "../../engine/runs/store.ts";
import { readTally } from "../../engine/sets/tally.ts";
import { type Job, outcomeOf } from "../../rules/jobs/job.ts";
import { resultsOf } from "../../rules/results/reported.ts";
import { isPruned } from "../../rules/results/run-results.ts";
import { failedJobOf } from "../../rules/runs/attempt.ts";
import { specWithNeeds } from "../../rules/runs/attempt-spec.ts";
import { type Entry, projectOf } from "../../rules/runs/entry.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { type Attempt, endOf, type Run, startOf } from "../../rules/runs/run.ts";
import { type RunSet, sweepStepIds } from "../../rules/sets/set.ts";
import { countStatuses, overallStatus } from "../../rules/sets/status.ts";
import { folderIdOf, outputDirOf } from "../../rules/spec/folders.ts";
import { outputOf } from "../../rules/spec/launch.ts";
import { editedFields, gitView, type RecordView, recordViews } from "./record-views.ts";
import { remoteClauses } from "./why-remote.ts";

export function instantView(at: number | undefined): string | null {
  return at === undefined ? null : formatInstant(at);
}

function sourceView(entry: Entry) {
  const { taskId, origin, submittedBy, git, createdAt, after } = entry;
  return {
    taskId: taskId ?? null,
    schedule: origin?.schedule ?? null,
    scheduledTime: origin?.scheduledTime ?? null,
    user: userOf(entry) ?? null,
    project: projectOf(entry) ?? null,
    submittedBy: submittedBy ?? null,
    git: gitView(git),
    createdAt: formatInstant(createdAt),
    after,
  };
}

function jobView(job: Job, attempt: Attempt): JobView {
  const [copy] = job.copies;
  const outcome = outcomeOf(job);
  const whileLive = attempt.verdict ? "stopping" : copy?.startedAt === undefined ? "starting" : "running";
  return {
    jobId: copy?.id ?? null,
    at: job.remote?.peer ?? null,
    remoteId: job.remote?.id ?? null,
    silentSince: instantView(attempt.endedAt === undefined && !outcome ? job.remote?.silent?.since : undefined),
    party: job.party ?? null,
    rank: job.rank,
    slots: job.slots,
    gpus: job.cards ?? [],
    status: outcome?.status ?? (attempt.endedAt === undefined ? whileLive : "cancelled"),
    reason: outcome?.reason ?? null,
    exitCode: outcome?.exitCode ?? null,
    startedAt: instantView(copy?.startedAt),
    endedAt: instantView(copy?.endedAt),
  };
}

export function cardsView({ jobs, requeue, verdict }: Attempt): Pick<AttemptView, "cards" | "requeued" | "preempted"> {
  const cards = [...new Set(jobs.flatMap((job) => job.cards ?? []))].sort((a, b) => a - b);
  const requeued = verdict?.cause === "requeue";
  return { cards, requeued, preempted: requeued && requeue?.by !== undefined };
}

function attemptView(attempt: Attempt, runStatus: Status, { spec, git, replicas }: RecordView): AttemptView {
  const failed = failedJobOf(attempt);
  const verdict = attempt.endedAt === undefined ? undefined : attempt.verdict;
  return {
    number: attempt.number,
    group: attempt.group,
    slots: attempt.slots,
    status: verdict?.status ?? runStatus,
    reason: attempt.verdict?.reason ?? null,
    exitCode: verdict?.exitCode ?? null,
    gpus: attempt.gpus,
    ...cardsView(attempt),
    spot: attempt.jobs.some((job) => job.spot),
    grantedAt: formatInstant(attempt.grantedAt),
    startedAt: instantView(startOf(attempt)),
    endedAt: instantView(endOf(attempt)),
    jobs: attempt.jobs.map((job, index) => ({ ...jobView(job, attempt), spec: replicas?.[index] })),
    failedJob: failed ? { party: failed.job.party ?? null, rank: failed.rank } : null,
    spec,
    git,
  };
}

/** `wanted` is an attempt whose spec is given however many come after it. */
export async function runView(context: Context, run: Run, wanted?: number): Promise<RunView> {
  const spec = specWithNeeds(run);
  const records = recordViews(context.settings, run, await allAttempts(context, run), wanted);
  const attempts = records.map(([attempt, record]) => attemptView(attempt, run.status, record));
  const away = run.given.at;
  const heardAt = run.attempts.at(-1)?.endedAt;
  // An earlier attempt says nothing about a run that waits again, or that ended without starting again.
  const current = heardAt === undefined || heardAt === run.endedAt ? attempts.at(-1) : undefined;
  return {
    kind: "run",
    id: run.id,
    name: spec.name,
    group: spec.group,
    status: run.status,
    // Before its attempt, no job can say what it waits for at a peer.
    reason:
      run.reason ??
      (run.nextLook && `it waits for ${run.nextLook.waitsFor}`) ??
      (run.gathering?.isReady === false ? remoteClauses(run, context.clock.now()).join("; ") : null),
    exitCode: current?.exitCode ?? null,
    ...sourceView(run),
    startedAt: current?.startedAt ?? null,
    endedAt: current?.endedAt ?? instantView(run.endedAt),
    index: run.index ?? null,
    seed: run.seed ?? null,
    output: away ? `peer:${away}` : outputOf(context.settings, folderIdOf(run)),
    outputDir: away ? null : (outputDirOf(context.settings, folderIdOf(run)) ?? null),
    spec,
    edited: editedFields(run),
    attempts,
    inputs: run.inputs ?? {},
    bypassed: run.bypassed ?? false,
    ...reportedView(run),
  };
}

function reportedView(run: Run) {
  const { step, malformed, notices = [] } = run.reported ?? {};
  return {
    results: resultsOf(run.reported),
    step: step?.value ?? null,
    pruned: isPruned(run),
    malformedReports: malformed?.lines.length ?? 0,
    reportNotices: [...(malformed ? [`the first malformed report: ${malformed.reason}`] : []), ...notices],
  };
}

export async function setView(context: Context, set: RunSet): Promise<SetView> {
  const { statuses, pruned, best } = await readTally(context, set);
  // A pipeline's tally only knows whether a step that is a sweep has ended.
  const sweepIds = isEnded(set.status) ? [] : sweepStepIds(set);
  for (const { value: sweep } of (await readEntries(context, sweepIds)).filter(isSet)) {
    statuses[sweep.path.at(-1) ?? 0] = (await setView(context, sweep)).status;
  }
  const counts = countStatuses(statuses);
  const overall = overallStatus(set, counts);
  // Until the set itself has been ended, its dependents have not started and nobody has been told.
  const status = isEnded(overall) && !isEnded(set.status) ? "running" : overall;
  return {
    kind: set.kind,
    id: set.id,
    name: set.name,
    group: set.groups[0] ?? "",
    status,
    reason: (isEnded(status) && set.reason) || null,
    ...sourceView(set),
    endedAt: isEnded(status) ? instantView(set.endedAt) : null,
    total: set.total,
    counts,
    goal: set.goal ?? null,
    best: best ? { id: `${set.id}.${best.position}`, value: best.value } : null,
    pruned,
    minSucceeded: set.minSucceeded ?? null,
    seedBase: set.seedBase ?? null,
  };
}

export function entryView(context: Context, entry: Entry): Promise<EntryView> {
  return entry.kind === "run" ? runView(context, entry) : setView(context, entry);
}
