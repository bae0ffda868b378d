import type { Ranking, ResultRow } from "../../shared/contract/api/result-routes.ts";
import { goalOf } from "../../shared/rules/results/goal.ts";
import { isMetric, isNotFinite, type Value } from "../../shared/rules/results/value.ts";
import { numberIn } from "../charts/scale.ts";

export const RUNS_PER_PAGE = 25;
export const PRUNED_FILTER: [string, string] = ["pruned", "Pruned"];

/** Of parameters, and of results. Each run of a sweep could bring names of its own. */
const MOST_NAMES = 30;

/** A sweep's ranking, and the names that its runs use. */
export interface Trials extends Pick<Ranking, "goal" | "best"> {
  /** Best first, or in the sweep's order if it has no goal. */
  rows: ResultRow[];
  /** The parameters that differ between runs. */
  varied: string[];
  fixed: Record<string, string>;
  /** The goal's first. */
  results: string[];
  metrics: string[];
  namesLeftOut: number;
}

/** A name such as `constructor` is not in every map. */
export function valueIn<T>(map: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(map, name) ? map[name] : undefined;
}

export function trialsOf({ goal, best, runs }: Pick<Ranking, "goal" | "best" | "runs">): Trials {
  // A run that moved between two pages is in both.
  const rows = [...new Map(runs.map((row) => [row.id, row])).values()];
  const namesIn = (part: "params" | "results") => [...new Set(rows.flatMap((row) => Object.keys(row[part])))].sort();
  const first = rows[0]?.params ?? {};
  const fixed = Object.fromEntries(
    Object.entries(first).filter(
      ([name, value]) => rows.length > 1 && rows.every(({ params }) => valueIn(params, name) === value),
    ),
  );
  const allVaried = namesIn("params").filter((name) => !Object.hasOwn(fixed, name));
  const allResults = [...new Set([...(goal ? [goalOf(goal).name] : []), ...namesIn("results")])];
  const [varied, results] = [allVaried.slice(0, MOST_NAMES), allResults.slice(0, MOST_NAMES)];
  return {
    goal,
    best,
    rows,
    varied,
    fixed,
    results,
    metrics: results.filter((name) => rows.some((row) => isMetric(valueIn(row.results, name)))),
    namesLeftOut: allVaried.length + allResults.length - varied.length - results.length,
  };
}

/** A column is `run`, `status`, `step`, `param.NAME` or `result.NAME`. */
export function cellOf(row: ResultRow, column: string): Value | undefined {
  if (column.startsWith("param.")) return valueIn(row.params, column.slice("param.".length));
  if (column.startsWith("result.")) return valueIn(row.results, column.slice("result.".length));
  if (column === "status") return row.pruned ? "pruned" : row.status;
  return column === "step" ? (row.step ?? undefined) : Number(row.id.split(".").at(-1));
}

/** The sort that the scheduler's ranking stands for. A sort is a column, after a `-` if the highest comes first. */
export function rankedSort(goal: string | null): string {
  return goal ? `${goalOf(goal).sign < 0 ? "-" : ""}result.${goalOf(goal).name}` : "run";
}

export const compareText = new Intl.Collator("en", { numeric: true }).compare;

/** In either direction, numbers come before text, and that before what is not finite and what is missing. */
export function sortedRows({ rows, goal }: Trials, sort: string): ResultRow[] {
  if (sort === "" || sort === rankedSort(goal)) return rows;
  const [column, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const keyed = rows.map((row) => {
    const cell = cellOf(row, column);
    const amount = typeof cell === "number" ? cell : numberIn(String(cell));
    const tier = amount !== undefined ? 0 : cell === undefined ? 3 : isNotFinite(cell) ? 2 : 1;
    return { row, tier, amount: amount ?? 0, text: tier === 1 ? String(cell) : "" };
  });
  return keyed
    .sort((a, b) => a.tier - b.tier || sign * (a.amount - b.amount || compareText(a.text, b.text)))
    .map(({ row }) => row);
}

/** `filter` is statuses with commas, among which a pruned run is `pruned` and not `skipped`. */
export function filteredRows(rows: ResultRow[], filter: string): ResultRow[] {
  const wanted = filter.split(",");
  return filter === "" ? rows : rows.filter((row) => wanted.includes(String(cellOf(row, "status"))));
}
