import type { Cell } from "./table.ts";

/**
 * Where a spreadsheet would start a formula. One that splits at semicolons or tabs does not see our quotes, so for it
 * a cell can also begin after those, or after a line break.
 */
const FORMULA_START = /(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])/gu;

/** Rows as CSV in which text never counts as a formula. */
export function csv(rows: Cell[][]): string {
  return rows.map((row) => row.map(field).join()).join("\n");
}

function field(cell: Cell): string {
  if (typeof cell === "number") return cell.toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: 9 });
  const text = (cell ?? "").replace(FORMULA_START, "'");
  return /[",;\t\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
