import { quote } from "../../contract/errors.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { goalOf } from "../../rules/results/goal.ts";
import type { Report } from "../../rules/results/report-line.ts";
import { seriesNamesOf, withReports } from "../../rules/results/reported.ts";
import { firstCountedAttempt, scoreOf } from "../../rules/results/run-results.ts";
import { pointsByName } from "../../rules/results/series.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import type { Context } from "../context.ts";
import { commitRun } from "../runs/commit.ts";
import { readRun } from "../runs/store.ts";
import { markQuietly } from "../runs/unfinished.ts";
import { judgeTrial } from "./prune.ts";
import { extendSeries } from "./series.ts";

interface Origin {
  /** Such a job still counts at the rungs, and is not stopped. */
  hasEnded?: boolean;
  /** A peer has left steps out already. */
  isThinned?: boolean;
}

/**
 * Takes in one job's reports, which are in the order of its log. Every write can be repeated, and the run's comes last.
 */
export async function recordReports(
  context: Context,
  id: string,
  all: Report[],
  { hasEnded, isThinned }: Origin = {},
): Promise<void> {
  const stored = all.length > 0 ? await readRun(context, id) : undefined;
  if (!stored || stored.value.removing) return;
  const run = stored.value;
  const since = firstCountedAttempt(run);
  const reports = all.filter(({ attempt }) => attempt >= since);
  if (reports.length === 0) return;
  const goalName = run.given.goal && goalOf(run.given.goal).name;

  const points = pointsByName(reports);
  const kept = new Set(seriesNamesOf(withReports(run.reported, reports, goalName)));
  await extendSeries(
    context,
    run,
    [...points].filter(([name]) => kept.has(name)),
    isThinned,
  );
  const judgement = await judgeTrial(context, run, points);

  const marks: string[] = [];
  const committed = await commitRun(context, stored, async (draft: Run, { now }) => {
    if (firstCountedAttempt(draft) !== since) return;
    const score = scoreOf(draft);
    draft.reported = withReports(draft.reported, reports, goalName);
    // No later write of an ended run would make up for a crash before its sweep's tally.
    if (isEnded(draft.status) && scoreOf(draft) !== score) marks.push(await markQuietly(context, draft));
    if (!judgement) return;
    draft.reported.rung = Math.max(draft.reported.rung ?? 0, judgement.rung);
    const attempt = openAttempt(draft);
    if (judgement.loss && attempt && !attempt.verdict && !hasEnded)
      attempt.pruned = { at: now, reason: judgement.loss };
  });
  if (!committed) return;
  const noted = committed.after.reported;
  if (Object.keys(noted?.values ?? {}).length > Object.keys(committed.before.reported?.values ?? {}).length) {
    context.log.info(
      `run ${id} reports ${Object.keys(noted?.values ?? {})
        .map(quote)
        .join(", ")}`,
      { runId: id },
    );
  }
  // A write that seemed to lose may have gone through, so with a mark nothing is taken to have been done.
  if (marks.length > 0) await context.afterCommit([{ after: committed.after, marks, isQuiet: true }]);
  if (wasWritten(committed)) await context.afterCommit([committed]);
}
