import { invocation } from "./invocation.ts";
import { print, safeLines } from "./output.ts";
import type { Cell } from "./table.ts";

/** `mayBeNumber` is written as it is if it spells one, sign and all. */
export type CsvCell = Cell | { mayBeNumber: string };

const NUMBER = /^-?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/**
 * Where a spreadsheet would start a formula. One that splits at semicolons or tabs does not see our quotes, so for it
 * a cell can also begin after those, or after a line break.
 */
const FORMULA_START = /(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])/gu;

/** Rows as CSV in which text never counts as a formula. */
export function csv(rows: CsvCell[][]): string {
  return rows.map((row) => row.map(field).join()).join("\n");
}

/** A file gets the text exactly, and a terminal safely. */
export function printCsv(text: string): void {
  print(invocation().stdout.isTTY ? safeLines(text) : text);
}

function field(cell: CsvCell): string {
  if (typeof cell === "object" && cell)
    return NUMBER.test(cell.mayBeNumber) ? cell.mayBeNumber : field(cell.mayBeNumber);
  if (typeof cell === "number") return cell.toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: 9 });
  const text = (cell ?? "").replace(FORMULA_START, "'");
  return /[",;\t\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
