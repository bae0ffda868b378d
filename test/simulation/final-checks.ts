import { isEnded, isSuccess } from "../../shared/contract/schema/status.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import { type SimulatedBatch, type SimulatedJob, SKIP_EXIT_CODE } from "./batch.ts";
import { runOf } from "./job-checks.ts";
import type { Records } from "./records.ts";

/** What is not over yet. Once faults and requests have stopped, this has to become empty. */
export function leftovers(records: Records, batch: SimulatedBatch, executions: string[]): string[] {
  const entries = [...records.entries.values()];
  return [
    ...entries.flatMap(({ kind, id, status }) => (isEnded(status) ? [] : [`${kind} ${id} is ${status}`])),
    ...entries.flatMap(({ id, removing }) => (removing ? [`${id} is half cleaned`] : [])),
    ...[...records.ledgers].flatMap(([name, { holders }]) => holders.map(({ id }) => `${name} is held by ${id}`)),
    ...[...records.firings.values()].flatMap(({ id, closed }) => (closed ? [] : [`firing ${id} is open`])),
    ...[...batch.live].map((job) => `${job.id} is live`),
    ...executions.map((name) => `execution ${name} is running`),
    ...[...records.unfinished].map((key) => `item ${key} is left`),
  ];
}

/** The live jobs that nobody wants and nobody has terminated. Slotwise cannot know of a hidden job until it hears. */
export function strayJobs(records: Records, batch: SimulatedBatch): SimulatedJob[] {
  return [...batch.live].filter((job) => {
    const attempt = (records.entries.get(runOf(job)) as Run | undefined)?.attempts.at(-1);
    const isWanted = !attempt?.verdict && attempt?.jobs.some(({ copies }) => copies[0]?.id === job.id);
    return !isWanted && !job.isTerminated && (!job.wasHidden || job.wasAnnounced);
  });
}

/** Where the settled records disagree with each other, or with what the jobs did. */
export function* disagreements(records: Records, batch: SimulatedBatch): Generator<string> {
  const jobsOf = (run: Run): SimulatedJob[] => {
    const attempt = String(run.attempts.at(-1)?.number);
    return [...batch.jobs.values()].filter((job) => runOf(job) === run.id && job.env.SLOTWISE_ATTEMPT === attempt);
  };
  const didWell = (job: SimulatedJob): boolean => job.exitCode === 0 || job.exitCode === SKIP_EXIT_CODE;
  const endOf = (run: Run): number => Math.min(...jobsOf(run).flatMap((job) => (didWell(job) && job.endedAt) || []));

  for (const entry of records.entries.values()) {
    const { id, status } = entry;
    if (id.includes(".") && !records.entries.has(id.split(".")[0] ?? "")) yield `clean: ${id} was left behind`;
    if (entry.kind !== "run") {
      yield* setDisagreements(records, entry);
      continue;
    }
    if (isSuccess(status) && !jobsOf(entry).some(didWell))
      yield `outcome: run ${id} ${status}, but none of its jobs did`;
    const blamesJob = status === "failed" && entry.attempts.at(-1)?.verdict?.reason === entry.reason;
    if (blamesJob && !entry.spent.failedDrivers && jobsOf(entry).every((job) => job.exitCode === 0))
      yield `outcome: run ${id} failed, but none of its jobs did`;
    const hasFailed = (run: Run) =>
      !isSuccess(run.status) && run.status !== "upstream-failed" && run.endedBy !== "fail-fast";
    if (entry.endedBy === "fail-fast" && !records.runsOf(id.split(".")[0] ?? "").some(hasFailed))
      yield `fail fast: run ${id} is still blocked, although no step has failed`;
    const parents = entry.after.flatMap((parent) => records.entries.get(parent) ?? []);
    if (status === "upstream-failed" && parents.length === entry.after.length) {
      if (parents.every((parent) => isSuccess(parent.status))) yield `dependencies: run ${id} was never revived`;
    }
    if (!isSuccess(status)) continue;
    const startedAt = Math.max(...jobsOf(entry).map((job) => job.createdAt));
    for (const parent of entry.after.flatMap((each) => records.runsOf(each))) {
      if (!isSuccess(parent.status)) yield `dependencies: run ${id} ${status} after ${parent.id}, now ${parent.status}`;
      else if (startedAt < endOf(parent))
        yield `dependencies: run ${id} last started before ${parent.id} last succeeded`;
    }
  }
}

function* setDisagreements(records: Records, set: Exclude<Entry, Run>): Generator<string> {
  const members = [...records.entries.values()].filter(({ id }) => id.replace(/\.[^.]+$/, ".") === `${set.id}.`);
  const statuses = members.map(({ status }) => status);
  if (members.length !== set.total) yield `nothing lost: ${set.id} has ${members.length} of ${set.total} members`;
  if (!statuses.includes(set.status) || isSuccess(set.status) !== statuses.every(isSuccess)) {
    yield `sets: ${set.id} is ${set.status}, and its members are ${statuses.join(", ")}`;
  }
}
