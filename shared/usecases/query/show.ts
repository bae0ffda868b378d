import pMap from "p-map";
import type { AttemptView, EntryView, RunView, SetDetail } from "../../contract/api/views.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { entryOf, membersAt } from "../../engine/runs/traverse.ts";
import { readPlan } from "../../engine/sets/plans.ts";
import { nextAttemptNumber, noSuchAttempt } from "../../rules/runs/attempt.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { listRuns } from "./list.ts";
import { entryView, runView, setView } from "./views.ts";

export async function showRun(
  context: Context,
  id: string,
  { fold, attempt }: { fold?: boolean; attempt?: number },
): Promise<RunView | SetDetail> {
  const entry = await findEntry(context, id);
  if (entry.kind === "run") {
    if (attempt !== undefined && attempt >= nextAttemptNumber(entry)) throw noSuchAttempt(entry, attempt);
    return runView(context, entry, attempt);
  }
  if (attempt !== undefined) throw new Refusal(`attempt: ${id} is a ${entry.kind}. Name one of its runs.`);
  const view = await setView(context, entry);
  if (fold) return view;
  const { runs, cursor } = await listRuns(context, { id, limit: 200 });
  const steps = entry.kind === "pipeline" ? await stepViews(context, entry) : undefined;
  return { ...view, runs: runs.filter((run) => run.kind === "run"), cursor, steps };
}

const MOST_STEP_BYTES = 3 * 1024 * 1024;

async function stepViews(context: Context, pipeline: RunSet): Promise<NonNullable<SetDetail["steps"]>> {
  const plan = await readPlan(context, pipeline.id);
  const members = plan ? await membersAt(context, plan, pipeline, [...plan.steps.keys()]) : [];
  const views = await pMap(members, (member) => entryView(context, entryOf(member)), {
    concurrency: 8,
  });
  if (bytesOf(views) <= MOST_STEP_BYTES) return views;
  // A Lambda's reply is limited. The whole of each step is still to be had by its id.
  const shorter = views.map((view) =>
    view.kind === "run" ? { ...view, spec: {}, attempts: view.attempts.slice(-1).map(withoutSpecs) } : view,
  );
  if (bytesOf(shorter) <= MOST_STEP_BYTES) return shorter;
  return shorter.map((view) => (view.kind === "run" ? { ...view, results: {}, inputs: {}, reportNotices: [] } : view));
}

function bytesOf(views: EntryView[]): number {
  return Buffer.byteLength(JSON.stringify(views));
}

function withoutSpecs({ spec, jobs, ...attempt }: AttemptView): AttemptView {
  return { ...attempt, jobs: jobs.map(({ spec: _, ...job }) => job) };
}
