import type { AttemptView, JobView } from "../../contract/api/views.ts";
import type { GitState } from "../../contract/schema/git.ts";
import type { Settings } from "../../contract/settings.ts";
import { patchBetween } from "../../rules/patch.ts";
import { attemptSpec, jobSpec } from "../../rules/runs/attempt-spec.ts";
import { runsAsAttempted } from "../../rules/runs/record.ts";
import { type Attempt, type Run, specOf } from "../../rules/runs/run.ts";

/** A Lambda's reply is limited, and a run's attempts are not. */
const MOST_SPEC_BYTES = 512 * 1024;

export interface RecordView extends Pick<AttemptView, "spec" | "git"> {
  /** By the position of the job. */
  replicas?: JobView["spec"][];
}

export function gitView(git: GitState | undefined): AttemptView["git"] {
  return git ? { commit: git.commit, dirty: git.dirty ?? null } : null;
}

/** What each attempt ran. Specs are given from the latest back as far as there is room, and for the `wanted` one. */
export function recordViews(
  settings: Settings,
  run: Run,
  attempts: Attempt[],
  wanted?: number,
): [Attempt, RecordView][] {
  const runs = runsAsAttempted(run, attempts);
  let room = MOST_SPEC_BYTES;
  const viewOf = (attempt: Attempt): RecordView => {
    const then = runs.get(attempt.number);
    if (!then) return { spec: null, git: null };
    const git = gitView(then.git);
    if (room <= 0 && attempt.number !== wanted) return { git };
    const spec = attemptSpec(settings, then, attempt);
    const replicas = attempt.jobs.map((job) => {
      if (job.rank === 0) return undefined;
      const { command, env } = jobSpec(settings, then, attempt, job);
      const first = spec.parties?.[job.party ?? ""];
      return patchBetween({ command: first?.command, env: first?.env }, { command, env }) && { command, env };
    });
    room -= Buffer.byteLength(JSON.stringify([spec, replicas]));
    return { spec, git, replicas };
  };
  return attempts
    .toReversed()
    .map((attempt): [Attempt, RecordView] => [attempt, viewOf(attempt)])
    .reverse();
}

export function editedFields(run: Run): string[] {
  const [then = run] = runsAsAttempted(run, run.attempts.slice(-1)).values();
  if (then === run) return [];
  // A name that follows from the command was not edited.
  const fieldsOf = (each: Run) => ({ ...specOf(each), name: each.given.name });
  return Object.keys(patchBetween(fieldsOf(run), fieldsOf(then)) ?? {});
}
