import type { Ranking, ResultRow, SeriesView } from "../../shared/contract/api/result-routes.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { counted } from "../../shared/contract/units.ts";
import { goalOf } from "../../shared/rules/results/goal.ts";
import { isMetric, type Value } from "../../shared/rules/results/value.ts";
import { type CsvCell, csv } from "../csv.ts";
import { type Column, countThatFit, table } from "../table.ts";
import { statusColour } from "./entries.ts";
import { own, statusText, valueText } from "./reported.ts";

export type Ranked = Omit<Ranking, "cursor">;

/** Jobs choose the names, and each run may have others. */
const MOST_COLUMNS = 500;
const NARROWEST_TEXT = 16;

/** A parameter or a result. */
interface Field {
  of: "params" | "results";
  name: string;
}

function fieldsOf(rows: ResultRow[]): Field[] {
  return (["params", "results"] as const).flatMap((of) =>
    [...new Set(rows.flatMap((row) => Object.keys(row[of])))].map((name) => ({ of, name })),
  );
}

function valueIn(row: ResultRow, { of, name }: Field): Value | undefined {
  return own<Value>(row[of], name);
}

/** What the rows are ranked by, then what tells them apart, and last what is the same in all. */
function mostTellingFirst(fields: Field[], rows: ResultRow[], leading: string[]): Field[] {
  const [first] = rows;
  const tierOf = (field: Field): number => {
    if (field.of === "results" && leading.includes(field.name)) return leading.indexOf(field.name) - leading.length;
    const isConstant = first && rows.every((row) => valueIn(row, field) === valueIn(first, field));
    return (isConstant ? 2 : 0) + (field.of === "params" ? 0 : 1);
  };
  const tiered = fields.map((field) => ({ field, tier: tierOf(field) }));
  return tiered.sort((a, b) => a.tier - b.tier).map(({ field }) => field);
}

/** The runs in their order, with as many columns as fit `room`. `order` is the goal that they were sorted by. */
export function resultsTable({ goal, best, runs }: Ranked, order: string | undefined, room: number) {
  const fields = fieldsOf(runs);
  const leading = [...new Set([order, goal].flatMap((each) => (each ? [goalOf(each).name] : [])))];
  const standing: Column<ResultRow>[] = [
    { title: "", cell: ({ id }) => (id === best ? "*" : undefined), colour: () => "green" },
    { title: "id", cell: ({ id }) => id, colour: ({ id }) => (id === best ? "bold" : undefined) },
    { title: "status", cell: statusText, colour: ({ status }) => statusColour(status) },
    { title: "step", cell: ({ step }) => step, isRightAligned: true },
  ];
  const columnOf = (field: Field): Column<ResultRow> => {
    const isShared = fields.some(({ of, name }) => name === field.name && of !== field.of);
    const isNumeric = field.of === "results" && runs.every((row) => isMetric(valueIn(row, field) ?? 0));
    return {
      title: isShared ? `${field.of}.${field.name}` : field.name,
      keepsCase: true,
      cell: (row) => valueText(valueIn(row, field)),
      shrinkTo: NARROWEST_TEXT,
      isRightAligned: isNumeric,
    };
  };
  const isLeading = ({ of, name }: Field) => of === "results" && leading.includes(name);
  const candidates = [...fields.filter(isLeading), ...fields.filter((field) => !isLeading(field))];
  const wanted = mostTellingFirst(candidates.slice(0, MOST_COLUMNS), runs, leading);
  const fitting = countThatFit(runs, [...standing, ...wanted.map(columnOf)], room) - standing.length;
  const shown = wanted.slice(0, Math.max(1, fitting));
  const columns = [...shown.filter(({ of }) => of === "params"), ...shown.filter(({ of }) => of === "results")];
  return { text: table(runs, [...standing, ...columns.map(columnOf)], room), leftOut: fields.length - shown.length };
}

/** Parameters are text, but one that spells a number is no formula. */
function csvCell(value: Value | null | undefined): CsvCell {
  return value === undefined || value === null ? undefined : { mayBeNumber: String(value) };
}

export function resultsCsv({ best, runs }: Ranked): string {
  const fields = fieldsOf(runs);
  if (fields.length > MOST_COLUMNS) {
    throw new Refusal(`--csv: this would take ${counted(fields.length, "column")}, over ${MOST_COLUMNS}. Use --json.`);
  }
  return csv([
    ["id", "status", "best", "pruned", "step", ...fields.map(({ of, name }) => `${of}.${name}`)],
    ...runs.map((row) => [
      row.id,
      row.status,
      ...[row.id === best, row.pruned, row.step, ...fields.map((field) => valueIn(row, field))].map(csvCell),
    ]),
  ]);
}

interface SeriesRow {
  id: string;
  step: number;
  value: number | null;
}

export function seriesRows(series: SeriesView[]): SeriesRow[] {
  return series.flatMap(({ id, points }) => points.map(([step, value]) => ({ id, step, value })));
}

export function seriesTable(rows: SeriesRow[]): string {
  return table(rows, [
    { title: "id", cell: ({ id }) => id },
    { title: "step", cell: ({ step }) => step, isRightAligned: true },
    { title: "value", cell: ({ value }) => valueText(value ?? "NaN"), isRightAligned: true },
  ]);
}

export const SERIES_CSV_HEADING = "id,step,value";

export function seriesCsv(rows: SeriesRow[]): string {
  return csv(rows.map(({ id, step, value }) => [id, csvCell(step), csvCell(value ?? "NaN")]));
}
