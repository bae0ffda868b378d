import { Refusal } from "../../shared/contract/errors.ts";

export interface Row {
  /** Where it starts in the file. */
  line: number;
  cells: string[];
}

/** The rows that are not blank, with trimmed cells. The first of them shows the separator: a comma, semicolon or tab. */
export function readCsv(name: string, file: string): { rows: Row[]; separator: string } {
  // Excel's own first line, such as `sep=;`, is left as a blank one.
  const text = file.replace(/^sep=.$/im, "");
  const header = /^.*[^\s,;].*$/m.exec(text)?.[0].replace(/"[^"]*"/g, "") ?? "";
  const separator = [";", ",", "\t"].find((each) => header.includes(each)) ?? ",";
  const space = `[^\\S\\n${separator}]*`;
  const cell = new RegExp(
    `${space}(?:"((?:[^"]|"")*)"${space}|(?!${space}")([^${separator}\\n]*))(${separator}|\\n|$)`,
    "y",
  );
  const rows: Row[] = [];
  let line = 1;
  let row: Row = { line, cells: [] };
  for (;;) {
    const match = cell.exec(text);
    if (!match) throw new Refusal(`${name}:${line}: a quote is not closed, or has text after it`);
    const [whole, quoted, bare = "", end] = match;
    row.cells.push((quoted?.replaceAll('""', '"') ?? bare).trim());
    line += whole.split("\n").length - 1;
    if (end === separator) continue;
    if (row.cells.some(Boolean)) rows.push(row);
    if (!end) return { rows, separator };
    row = { line, cells: [] };
  }
}
