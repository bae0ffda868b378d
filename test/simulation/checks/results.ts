import type { Ranking, SeriesView } from "../../../shared/contract/api/result-routes.ts";
import type { Value } from "../../../shared/rules/results/value.ts";
import { rootOf } from "../../../shared/rules/runs/id.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { runOf, type SimulatedJob } from "../job.ts";
import type { Line } from "../logs.ts";
import type { Check, Scene } from "./check.ts";

type Results = Record<string, Value | null | undefined>;

function storedResults({ reported }: Run): Results {
  return Object.fromEntries(Object.entries(reported?.values ?? {}).map(([name, { value }]) => [name, value]));
}

function attemptOf({ job }: Line): number {
  return Number(job.env.SLOTWISE_ATTEMPT);
}

/**
 * A result is the last report of its name, and a series has each step once. A line is owed once its delivery was handled,
 * or its job's end was recorded after a search that was bound to find it. Without faults, every line is.
 */
export function results({ world, records, logs, batch, beginnings }: Scene): Check {
  const ended = new Set<SimulatedJob>();
  /** Of twins, only one counts, and the promise does not say which. */
  const twinned = new Set<string>();
  const counted = (id: string): Line[] => logs.linesOf(id).filter(({ job }) => beginnings.counts(job));
  const owed = (id: string): Line[] =>
    twinned.has(id)
      ? []
      : counted(id).filter((line) => line.heardAt !== undefined || (ended.has(line.job) && logs.wasFindable(line)));

  function compare(id: string, shown: Results): void {
    const lines = counted(id);
    const due = new Map(owed(id).flatMap((line) => Object.keys(line.values).map((name) => [name, line] as const)));
    for (const name of new Set([...Object.keys(shown), ...due.keys()])) {
      const value = shown[name];
      const source = lines.findLast(({ values }) => name in values && values[name] === value);
      if (value !== undefined && !source) {
        const isOld = logs.linesOf(id).some(({ values }) => values[name] === value);
        world.fail(
          `results: run ${id} has ${name} ${value}, ${isOld ? "from before a rerun" : "which its rank 0 never printed"}`,
        );
      } else if ((source?.number ?? 0) < (due.get(name)?.number ?? 0)) {
        world.fail(`results: run ${id} lacks its last ${name}, ${due.get(name)?.values[name]}, and has ${value}`);
      }
    }
  }

  function compareSeries(id: string, shown: SeriesView[]): void {
    const lines = counted(id);
    const valueIn = ({ values }: Line, name: string) => (values[name] === "NaN" ? null : values[name]);
    const sources = (name: string, step: number | undefined, value: number | null | undefined): Line[] =>
      lines.filter((line) => line.step === step && name in line.values && valueIn(line, name) === value);
    for (const { name, points } of shown) {
      world.count("series compared");
      for (const [place, [step, value]] of points.entries()) {
        if (step <= (points[place - 1]?.[0] ?? -1)) world.fail(`series: step ${step} of run ${id} is out of turn`);
        if (sources(name, step, value).length === 0)
          world.fail(`series: step ${step} of run ${id} is not from a line that counts`);
      }
    }
    for (const line of owed(id).filter(({ step }) => step !== undefined)) {
      for (const name of Object.keys(line.values)) {
        const [, value] = shown.find((each) => each.name === name)?.points.find(([step]) => step === line.step) ?? [];
        if (!sources(name, line.step, value).some((source) => attemptOf(source) >= attemptOf(line)))
          world.fail(`series: run ${id} lacks step ${line.step} of attempt ${attemptOf(line)}`);
      }
    }
  }

  return {
    jobSubmitted(job) {
      if (job.wasHidden) twinned.add(runOf(job));
    },
    runWritten(_, run) {
      const lines = logs.linesOf(run.id);
      if ((lines.length === 0 && !run.reported) || records.strays.has(run.id)) return;
      if (run.attempts.at(-1)?.endedAt !== undefined) for (const job of batch.jobsOf(run)) ended.add(job);
      compare(run.id, storedResults(run));
      const malformed = run.reported?.malformed?.lines.length ?? 0;
      const [least, most] = [owed(run.id), counted(run.id)].map(
        (some) => some.filter((line) => line.isMalformed).length,
      );
      if (malformed < (least ?? 0) || malformed > (most ?? 0))
        world.fail(`results: run ${run.id} counts ${malformed} malformed lines, of ${most}`);
    },
    linesHeard([line]) {
      const run = line && records.run(runOf(line.job));
      if (run && !records.strays.has(run.id) && !records.entries.get(rootOf(run.id))?.removing)
        compare(run.id, storedResults(run));
    },
    /** People ask for results only once all is at rest. */
    answered({ path, answer }) {
      const [, id, what] = /^\/runs\/([^/]+)\/(results|series)$/.exec(path) ?? [];
      if (id === undefined) return;
      if (answer.isRefusal) return world.fail(`results: ${path} was refused`);
      if (what === "results") for (const row of (answer.json as Ranking).runs) compare(row.id, row.results);
      const { series, cursor } = answer.json as { series?: SeriesView[]; cursor: string | null };
      if (!series) return;
      // Of a long sweep, only the first page is read.
      const runs = records.runsOf(id).filter((run) => cursor === null || series.some((each) => each.id === run.id));
      for (const run of runs)
        compareSeries(
          run.id,
          series.filter((each) => each.id === run.id),
        );
    },
  };
}
