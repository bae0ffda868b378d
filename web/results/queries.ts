import type { UseQueryResult } from "@tanstack/preact-query";
import type { ResultRow, SeriesView } from "../../shared/contract/api/result-routes.ts";
import type { SetView } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { call } from "../api/call.ts";
import { useFollowed, useIsLocal } from "../api/queries.ts";
import { progressOf } from "../parts/status.tsx";
import { type Trials, trialsOf } from "./trials.ts";

/** A ranking reads every run, so a sweep rests one pace for each so many of them. */
const RUNS_PER_PACE = { local: 1_000, billed: 100 };

export function useRankingRest({ total }: SetView): number {
  return Math.ceil(total / RUNS_PER_PACE[useIsLocal() ? "local" : "billed"]);
}

/** All of a sweep's ranking, so that sorting, filtering and turning pages ask nothing. */
export function useRanking(set: SetView, enabled: boolean): UseQueryResult<Trials> {
  const rest = useRankingRest(set);
  const params = { id: set.id };
  const readAll = async () => {
    const { goal, best, ...first } = await call("getResults", { params });
    let { runs, cursor } = first;
    while (cursor) {
      const next = await call("getResults", { params, query: { cursor } });
      [runs, cursor] = [runs.concat(next.runs), next.cursor];
    }
    return trialsOf({ goal, best, runs });
  };
  return useFollowed(["ranking", set.id], readAll, {
    enabled,
    signal: JSON.stringify([progressOf(set), set.best]),
    isLive: Boolean(set.counts.running),
    rest: isEnded(set.status) ? 0 : rest,
  });
}

type Reporter = Pick<ResultRow, "id" | "status" | "step" | "results">;

interface Curves {
  series: SeriesView[];
  /** What each run had reported when its series were read. */
  readAt: Map<string, string>;
}

/** The series of some runs of `id`, or of that run itself. Only those of runs that have moved on are read again. */
export function useCurves(id: string, runs: Reporter[], name?: string): UseQueryResult<Curves> {
  const readAt = new Map(runs.map((run) => [run.id, JSON.stringify([run.status, run.step, run.results])]));
  const readNews = async (before: Curves | undefined): Promise<Curves> => {
    const isKnown = (run: string) => readAt.has(run) && before?.readAt.get(run) === readAt.get(run);
    const series = before?.series.filter((each) => isKnown(each.id)) ?? [];
    const moved = [...readAt.keys()].filter((run) => !isKnown(run));
    if (moved.length === 0) return before?.series.length === series.length ? before : { series, readAt };
    let cursor: string | undefined;
    do {
      const page = await call("getSeries", { params: { id }, query: { name, runs: moved, cursor } });
      series.push(...page.series);
      cursor = page.cursor ?? undefined;
    } while (cursor);
    return { series, readAt };
  };
  return useFollowed(["curves", id, name], readNews, { signal: JSON.stringify([...readAt].sort()) });
}
