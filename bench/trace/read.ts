import { readText } from "../../cli/files/read-text.ts";
import { quote, Refusal } from "../../shared/contract/errors.ts";
import { type Row, readCsv } from "./csv.ts";
import type { TraceJob } from "./models.ts";

const REQUIRED = ["submit", "seconds", "gpus", "timeout"] as const;

/** The jobs of a CSV file in order of submission, with the first at 0. Other columns are ignored. */
export async function readTrace(path: string, cards: number): Promise<TraceJob[]> {
  const { name, text } = await readText(path);
  const csv = readCsv(name, text);
  const [header, ...rows] = csv.rows;
  const columns = header?.cells.map((cell) => cell.toLowerCase()) ?? [];
  const missing = REQUIRED.filter((column) => !columns.includes(column));
  if (missing.length > 0) {
    throw new Refusal(
      `${name}: the first line must name the columns ${REQUIRED.join(", ")}. It lacks ${missing.join(", ")}.`,
    );
  }
  const twice = [...REQUIRED, "team"].find((column) => columns.indexOf(column) !== columns.lastIndexOf(column));
  if (twice) throw new Refusal(`${name}: there are two columns named ${twice}`);
  if (rows.length === 0) throw new Refusal(`${name}: there are no jobs below the first line`);

  const jobs = rows
    .map((row) => jobOf(`${name}:${row.line}`, row, columns, csv.separator, cards))
    .sort((a, b) => a.submit - b.submit);
  const first = jobs[0]?.submit ?? 0;
  return jobs.map((job) => ({ ...job, submit: job.submit - first }));
}

function jobOf(where: string, { cells }: Row, columns: string[], separator: string, cards: number): TraceJob {
  if (cells.slice(columns.length).some(Boolean)) {
    throw new Refusal(`${where}: this line has ${cells.length} values, but there are ${columns.length} columns`);
  }
  const number = (column: string, expected: string, isValid: (value: number) => boolean = () => true): number => {
    const cell = cells[columns.indexOf(column)] ?? "";
    // Where commas do not separate, they are decimal points.
    const text = separator === "," ? cell : cell.replace(",", ".");
    const value = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
    if (Number.isFinite(value) && isValid(value)) return value;
    throw new Refusal(`${where}: ${column}: expected ${expected}, not ${cell ? quote(cell) : "an empty cell"}`);
  };
  return {
    submit: number("submit", "a number of seconds"),
    seconds: number("seconds", "a number of seconds"),
    gpus: number("gpus", `a whole number from 0 to ${cards}`, (gpus) => Number.isInteger(gpus) && gpus <= cards),
    timeout: number("timeout", "a number of seconds above 0", (timeout) => timeout > 0),
    team: cells[columns.indexOf("team")] || undefined,
  };
}
