import type { ResultRow, SeriesView } from "../../shared/contract/api/result-routes.ts";
import { isFailure } from "../../shared/contract/schema/status.ts";
import { counted } from "../../shared/contract/units.ts";
import type { Emphasis, Figure, Mark } from "../charts/draw.ts";
import { numberIn, suitsLogScale } from "../charts/scale.ts";
import { resultText } from "../format.ts";
import { compareText, type Trials, valueIn } from "./trials.ts";

const EMPHASES: Emphasis[] = ["strong", "normal", "muted"];

export function emphasisOf({ id, status }: ResultRow, best: string | null): Emphasis {
  if (id === best) return "strong";
  return status === "skipped" || isFailure(status) ? "muted" : "normal";
}

function valuesOf(traces: Figure["traces"]): number[] {
  return traces.flatMap(({ marks }) => marks.flatMap(({ y }) => y ?? []));
}

/** With `emphases`, these are the curves of several runs. */
export function curvesFigure(name: string, series: SeriesView[], emphases?: Map<string, Emphasis>): Figure {
  const traces = series
    .map(({ id, points }) => ({
      emphasis: emphases?.get(id) ?? "strong",
      marks: points.map(([x, y]): Mark => ({ x, y, run: emphases && id })),
    }))
    .sort((a, b) => EMPHASES.indexOf(a.emphasis) - EMPHASES.indexOf(b.emphasis));
  const isWhole = series.every(({ points }) => points.every(([step]) => Number.isInteger(step)));
  return { traces, isJoined: true, x: { name: "step", isWhole }, y: { name, isLog: suitsLogScale(valuesOf(traces)) } };
}

/** What a reader could not tell from the curves. */
export function curveRemarks(series: SeriesView[]): (string | false)[] {
  const gaps = series.flatMap(({ points }) => points.filter(([, value]) => value === null)).length;
  return [series.some(({ thinned }) => thinned) && "thinned", gaps > 0 && `${counted(gaps, "point")} not finite`];
}

/** A dot for each run that has the parameter and a finite result. */
export function parameterFigure({ rows, best }: Trials, metric: string, parameter: string): Figure {
  const dots = rows.flatMap((row) => {
    const [text, y] = [valueIn(row.params, parameter), valueIn(row.results, metric)];
    return text !== undefined && typeof y === "number" ? [{ row, text, y }] : [];
  });
  // Runs without a result count too, so that the axis does not change its kind as they report.
  const texts = [...new Set(rows.flatMap(({ params }) => valueIn(params, parameter) ?? []))];
  const amounts = texts.flatMap((text) => numberIn(text) ?? []);
  const categories = amounts.length < texts.length ? texts.sort(compareText) : undefined;
  const places = new Map(texts.map((text, place) => [text, categories ? place : Number(text)]));
  const traces = EMPHASES.map((emphasis) => ({
    emphasis,
    marks: dots
      .filter(({ row }) => emphasisOf(row, best) === emphasis)
      .map(({ row, text, y }) => ({ x: places.get(text) ?? 0, y, run: row.id })),
  }));
  return {
    traces,
    isJoined: false,
    x: {
      name: parameter,
      categories,
      isLog: !categories && suitsLogScale(amounts),
      isWhole: amounts.every(Number.isInteger),
    },
    y: { name: metric, isLog: suitsLogScale(valuesOf(traces)) },
  };
}

/** A figure in words: how much it shows, its range, and where its best run lies. */
export function summaryOf({ traces, isJoined, x }: Figure): string {
  const values = valuesOf(traces).sort((a, b) => a - b);
  const [least, most] = [values[0], values.at(-1)];
  if (least === undefined || most === undefined) return "no finite values";
  const amount = isJoined && traces.length > 1 ? counted(traces.length, "curve") : counted(values.length, "point");
  const range = `${amount}, from ${resultText(least)} to ${resultText(most)}`;
  const last = traces.find(({ emphasis }) => emphasis === "strong")?.marks.findLast(({ y }) => y !== null);
  if (!last) return range;
  const place = `${resultText(last.y ?? "")} at ${x.name} ${x.categories?.[last.x] ?? resultText(last.x)}`;
  return `${range}; ${last.run ? `the best run, ${last.run}, has` : "last"} ${place}`;
}
