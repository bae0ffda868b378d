import pMap from "p-map";
import { seriesKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { firstCountedAttempt } from "../../rules/results/run-results.ts";
import { type PlacedPoint, type Series, withPoints } from "../../rules/results/series.ts";
import type { Run } from "../../rules/runs/run.ts";
import { PARALLEL_WRITES } from "../paging.ts";

const table = new Table<Series>();

export async function extendSeries(
  ports: TablePorts,
  run: Run,
  added: [string, PlacedPoint[]][],
  isThinned = false,
): Promise<void> {
  const since = firstCountedAttempt(run);
  const extend = ([name, points]: [string, PlacedPoint[]]): Promise<unknown> =>
    table.update(ports, seriesKey(run.id, name), (stored) => {
      if (stored && stored.since > since) return undefined;
      const extended = withPoints(
        stored?.since === since ? stored : { since, upTo: "", points: [] },
        points,
        isThinned,
      );
      return JSON.stringify(extended) === JSON.stringify(stored) ? undefined : extended;
    });
  await pMap(added, extend, { concurrency: PARALLEL_WRITES });
}

export interface SeriesOf {
  run: Run;
  name: string;
}

/** Those that exist, in the order asked for. */
export async function readSeries(ports: TablePorts, wanted: SeriesOf[]): Promise<(SeriesOf & { series: Series })[]> {
  const keyOf = ({ run, name }: SeriesOf) => seriesKey(run.id, name);
  const found = new Map((await table.getMany(ports, wanted.map(keyOf))).map(({ key, value }) => [key.sk, value]));
  return wanted.flatMap((each) => {
    const series = found.get(keyOf(each).sk);
    return series?.since === firstCountedAttempt(each.run) ? [{ ...each, series }] : [];
  });
}
