import { isFailure } from "../../../shared/contract/schema/status.ts";
import { setOf } from "../../../shared/rules/runs/id.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { runOf } from "../job.ts";
import type { Line } from "../logs.ts";
import { costOf } from "../standings.ts";
import type { Check, Scene } from "./check.ts";
import { checkNotLate } from "./lateness.ts";

/** From 0, or -1 below the first. */
function rungOf({ given: { pruneAfter = 1, pruneFactor = 3 } }: Run, { step = 0 }: Line): number {
  return [0, 1, 2, 3].filter((rung) => step >= pruneAfter * pruneFactor ** rung).length - 1;
}

/** How many of so many trials at a rung go on. */
function placesAmong(trials: number, { given: { pruneFactor = 3 } }: Run): number {
  return Math.max(1, Math.floor(trials / pruneFactor));
}

/**
 * Only a trial that was behind at a rung is pruned, and one that was clearly behind is stopped. Reports race, so each is
 * judged by the order of arrivals that is kindest to the scheduler, between those that were sure and those that could be.
 */
export function pruning({ world, records, logs, batch, beginnings }: Scene): Check {
  /** The lines that were surely their trial's first at a rung. */
  const sure = new Set<Line>();
  const wasPruned = new Set<string>();
  const twinned = new Set<string>();
  const pointsOf = (id: string): Line[] => logs.linesOf(id).filter(({ values }) => "acc" in values);

  /** The points of each other trial that competes with this line at its rung. */
  function rivalsAt(run: Run, line: Line): Line[][] {
    const competes = (other: Line): boolean =>
      other.offeredAt !== undefined &&
      rungOf(run, other) === rungOf(run, line) &&
      beginnings.of(other.job).rerun === beginnings.of(line.job).rerun;
    const others = records.runsOf(setOf(run.id) ?? run.id).filter(({ id }) => id !== run.id);
    return others.map(({ id }) => pointsOf(id).filter(competes)).filter((points) => points.length > 0);
  }

  function standing(run: Run, line: Line): { mayLose: boolean; mustLose: boolean } {
    if (line.values.acc === "NaN") return { mayLose: true, mustLose: true };
    const isBetter = ({ values }: Line): boolean => costOf(run, values.acc) < costOf(run, line.values.acc);
    const rivals = rivalsAt(run, line);
    const cameFirst = (other: Line): boolean =>
      sure.has(other) && beginnings.counts(other.job) && (other.heardAt ?? Infinity) < (line.offeredAt ?? 0);
    const earlier = rivals.flatMap((points) => points.find(cameFirst) ?? []);
    return {
      mayLose: rivals.filter((points) => points.some(isBetter)).length >= placesAmong(earlier.length + 1, run),
      mustLose: earlier.filter(isBetter).length >= placesAmong(rivals.length + 1, run),
    };
  }

  /** All earlier points were in before it came, and were below its rung. No later one has overtaken it. */
  function isSure(run: Run, line: Line, delivery: Line[]): boolean {
    const points = pointsOf(run.id).filter(({ job }) => beginnings.counts(job));
    const isBelow = (other: Line): boolean =>
      rungOf(run, other) < 0 ||
      (rungOf(run, other) < rungOf(run, line) && (other.heardAt ?? Infinity) < (line.offeredAt ?? 0));
    const isBehind = (other: Line): boolean => other.offeredAt === undefined || delivery.includes(other);
    const isInTurn = points.every((other) => (other.number < line.number ? isBelow(other) : isBehind(other)));
    return isInTurn && points.includes(line) && rungOf(run, line) >= 0 && line.job.endedAt === undefined;
  }

  return {
    jobSubmitted(job) {
      if (job.wasHidden) twinned.add(runOf(job));
    },
    runWritten(before, run) {
      const [attempt, earlier] = [run.attempts.at(-1), before?.attempts.at(-1)];
      if (!attempt?.pruned) return;
      if (
        attempt.verdict?.cause === "pruned" &&
        isFailure(run.status) &&
        earlier?.endedAt === undefined &&
        !before?.afterStop
      )
        world.fail(`pruning: run ${run.id} was pruned, and ended as ${run.status}`);
      if (earlier?.pruned) return;
      world.count("trials pruned");
      wasPruned.add(run.id);
      const points = pointsOf(run.id).filter((line) => beginnings.counts(line.job) && rungOf(run, line) >= 0);
      if (!run.given.prune || !points.some((line) => line.offeredAt !== undefined && standing(run, line).mayLose))
        world.fail(`pruning: run ${run.id} was pruned, and was behind at no rung`);
    },
    linesHeard(lines) {
      const run = lines[0] && records.run(runOf(lines[0].job));
      if (!run?.given.prune || twinned.has(run.id)) return;
      const line = lines.find((each) => isSure(run, each, lines));
      if (!line) return;
      // One that is stopping for an earlier rung enters no other.
      if (!wasPruned.has(run.id)) sure.add(line);
      if (!standing(run, line).mustLose) return;
      world.count("clear losers");
      if (!run.attempts.at(-1)?.verdict)
        world.fail(`pruning: run ${run.id} goes on, although it was behind at step ${line.step}`);
    },
    everySecond() {
      for (const job of wasPruned.size > 0 ? batch.live : []) {
        const run = job.isTerminated ? undefined : records.run(runOf(job));
        const pruned = run?.attempts.at(-1)?.pruned;
        if (run && pruned) checkNotLate(world, run, "the pruning", pruned.at);
      }
    },
  };
}
