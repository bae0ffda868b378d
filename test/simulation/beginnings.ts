import { rootOf } from "../../shared/rules/runs/id.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import type { Asked } from "./asked.ts";
import { runOf, type SimulatedJob } from "./job.ts";
import type { Records } from "./records.ts";
import { sourcesOf } from "./step-names.ts";

interface Beginning {
  /** The first attempt whose reports count. */
  attempt: number;
  /** The runs that one rerun began anew compete with each other. */
  rerun: number;
}

const FIRST: Beginning = { attempt: 1, rerun: 0 };

/**
 * Where each run's results begin. They must begin anew at a forced or fresh rerun, and when a run goes again after it
 * succeeded. They may also while such a rerun, or a parent's, is spreading. They never do otherwise.
 */
export class Beginnings {
  private readonly byRun = new Map<string, Beginning[]>();

  constructor(
    private readonly records: Records,
    private readonly asked: Asked,
  ) {}

  runWritten(before: Run | undefined, run: Run): void {
    if (!before) return;
    const isRevived = run.generation > before.generation;
    const hadSucceeded = before.status === "succeeded" || before.status === "skipped";
    const rerun = run.rerun?.number === before.rerun?.number ? undefined : run.rerun;
    const must =
      (isRevived && (hadSucceeded || rerun?.force || rerun?.fresh)) ||
      (before.afterStop !== "restart" && run.afterStop === "restart");
    const claims =
      run.resultsSince?.attempt !== before.resultsSince?.attempt ||
      run.resultsSince?.rerun !== before.resultsSince?.rerun;
    const attempt = (run.attempts.at(-1)?.number ?? 0) + 1;
    if (!must && !(claims && this.may(run))) return;
    const number = Math.max(must ? (run.rerun?.number ?? 0) : 0, run.resultsSince?.rerun ?? 0);
    this.byRun.set(run.id, [...(this.byRun.get(run.id) ?? []), { attempt, rerun: number }]);
  }

  /** Whether what the job reports is among its run's results now. */
  counts(job: SimulatedJob): boolean {
    return Number(job.env.SLOTWISE_ATTEMPT) >= (this.byRun.get(runOf(job))?.at(-1) ?? FIRST).attempt;
  }

  /** The one that the job came after. */
  of(job: SimulatedJob): Beginning {
    return this.byRun.get(runOf(job))?.findLast(({ attempt }) => attempt <= Number(job.env.SLOTWISE_ATTEMPT)) ?? FIRST;
  }

  private may(run: Run): boolean {
    const isAsked = this.asked.ofRuns.some(
      ({ action, force, fresh, selected }) =>
        action === "rerun" && (force || fresh) && [...selected].some((id) => rootOf(id) === rootOf(run.id)),
    );
    return (
      isAsked || [...run.after, ...sourcesOf(run)].some((id) => (this.records.entries.get(id)?.generation ?? 1) > 0)
    );
  }
}
