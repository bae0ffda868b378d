import type { Ranking, ResultRow, SeriesView } from "../shared/contract/api/result-routes.ts";
import type { Call } from "./call.ts";
import { pages } from "./pages.ts";

export function resultMethods(call: Call) {
  return {
    /** What the runs of a sweep or pipeline have reported, best first: all of them, or the first `limit`. */
    async results(id: string, { sort, limit }: { sort?: string; limit?: number } = {}) {
      const fetchPage = (cursor?: string) => call("getResults", { params: { id }, query: { sort, limit, cursor } });
      const { cursor, ...first } = await fetchPage();
      // A run that moves down between two pages comes twice.
      const rows = new Map<string, ResultRow>(first.runs.map((row) => [row.id, row]));
      if (cursor && rows.size !== limit) {
        for await (const page of pages(fetchPage, cursor)) {
          for (const row of page.runs) rows.set(row.id, row);
          if (rows.size >= (limit ?? Infinity)) break;
        }
      }
      return { ...first, runs: [...rows.values()].slice(0, limit) } satisfies Omit<Ranking, "cursor">;
    },

    /** The metrics that were reported with a step, by run and name. `runs` picks some runs of a sweep or pipeline. */
    async series(id: string, query: { name?: string; runs?: string[] } = {}): Promise<SeriesView[]> {
      const series: SeriesView[] = [];
      const fetchPage = (cursor?: string) => call("getSeries", { params: { id }, query: { ...query, cursor } });
      for await (const page of pages(fetchPage)) series.push(...page.series);
      return series;
    },
  };
}
