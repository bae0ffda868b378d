import { eastAsianWidth } from "get-east-asian-width";
import { type Colour, colours, lineWidth } from "./output.ts";
import { safe } from "./text.ts";

export type Cell = string | number | null | undefined;

export interface Column<Row> {
  title: string;
  /** The title is a name that a user chose. */
  keepsCase?: boolean;
  cell: (row: Row) => Cell;
  colour?: (row: Row) => Colour | undefined;
  /** May be cut short, down to this width, so that the table fits the terminal. */
  shrinkTo?: number;
  isRightAligned?: boolean;
}

const GAP = "  ";

/** Rows under a heading. Cells are made safe, and a column that is empty in every row is left out. */
export function table<Row>(rows: Row[], columns: Column<Row>[], room = lineWidth()): string {
  const paint = colours();
  const used = columns.map((column) => measured(rows, column)).filter((column) => !column.empty);
  shrink(used, room);

  const line = (text: (column: (typeof used)[number]) => [string, Colour | undefined]) =>
    used
      .map((column) => {
        const [whole, colour] = text(column);
        const cell = truncate(whole, column.width);
        const painted = colour && cell ? paint[colour](cell) : cell;
        const padding = " ".repeat(column.width - widthOf(cell));
        return column.isRightAligned ? padding + painted : painted + padding;
      })
      .join(GAP)
      .trimEnd();
  const body = rows.map((row, index) => line((column) => [column.cells[index] ?? "", column.colour?.(row)]));
  return rows.length === 0 ? "" : [line((column) => [column.title, "dim"]), ...body].join("\n");
}

function measured<Row>(rows: Row[], column: Column<Row>) {
  const title = column.keepsCase ? safe(column.title) : column.title.toUpperCase();
  const cells = rows.map((row) => safe(String(column.cell(row) ?? "")));
  const width = cells.reduce((widest, cell) => Math.max(widest, widthOf(cell)), 0);
  return { ...column, title, cells, empty: width === 0, width: Math.max(width, widthOf(title)) };
}

/** How many of the columns, from the first, a table can fit into its room. */
export function countThatFit<Row>(rows: Row[], columns: Column<Row>[], room: number): number {
  if (room === Infinity) return columns.length;
  let left = room + GAP.length;
  const tooMany = columns.findIndex((column) => {
    const { empty, width, shrinkTo = width } = measured(rows, column);
    if (!empty) left -= Math.min(width, shrinkTo) + GAP.length;
    return left < 0;
  });
  return tooMany < 0 ? columns.length : tooMany;
}

/** Names beside their values, one a line. Values are made safe, and empty ones are left out. */
export function details(pairs: [name: string, value: Cell, colour?: Colour][]): string {
  const paint = colours();
  const shown = pairs.filter(([, value]) => value !== undefined && value !== null && value !== "");
  const width = Math.max(0, ...shown.map(([name]) => name.length));
  return shown
    .map(([name, value, colour]) => {
      const text = safe(String(value));
      return paint.dim(name.padEnd(width)) + GAP + (colour ? paint[colour](text) : text);
    })
    .join("\n");
}

/** Takes from the widest column that can give, until the line fits or none can. */
function shrink(columns: { width: number; shrinkTo?: number }[], room: number): void {
  for (const column of columns) if (column.shrinkTo) column.width = Math.min(column.width, room);
  let excess = columns.reduce((total, { width }) => total + width + GAP.length, -GAP.length) - room;
  for (; excess > 0; excess--) {
    const [widest] = columns
      .filter(({ width, shrinkTo }) => width > (shrinkTo ?? width))
      .sort((a, b) => b.width - a.width);
    if (!widest) return;
    widest.width--;
  }
}

/**
 * The columns that text takes, too many for joined emoji. `string-width` is exact, but loading it would be a third of
 * a command's running time.
 */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text) {
    // U+FE0F is a mark too, but it makes the character before it wide.
    if (character === "\ufe0f" || !/[\p{Mn}\p{Me}\p{Cf}]/u.test(character)) {
      width += eastAsianWidth(character.codePointAt(0) ?? 0);
    }
  }
  return width;
}

export function truncate(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = "";
  for (const character of text) {
    if (widthOf(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}
