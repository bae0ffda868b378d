import { Refusal } from "../contract/errors.ts";

/** Where a pass goes on: in a live submission, or with `endedAt` in an ended one. */
export interface Position {
  id: string;
  endedAt?: number;
  path: number[];
}

/** What one pass over the submissions leaves for the next. */
export interface Memory {
  startedAt: number;
  /** The submissions that held slots. */
  holders: string[];
  /** Stand for the blocks of runs that need no reading while their mark is the same. */
  marks: string[];
}

export interface Cursor {
  /** Absent during the first pass. */
  last?: Memory;
  /** Present while a pass is unfinished. */
  current?: Memory & { position: Position };
}

/** With these a cursor always fits in a URL. What does not fit is read again, or noticed later. */
const MOST_HOLDERS = 100;
const MOST_MARKS = 250;
export const MARK_LENGTH = 8;

const MEMORY = `(\\d{1,15})_([\\d.]*)_((?:\\w{${MARK_LENGTH}})*)`;
const CURSOR = new RegExp(`^(?:${MEMORY})?~(?:${MEMORY}~(\\d{1,12})-(\\d{0,15})((?:-\\d{1,5}){0,2}))?$`);

function writeMemory({ startedAt, holders, marks }: Memory): string {
  return [startedAt, holders.slice(0, MOST_HOLDERS).join("."), marks.slice(0, MOST_MARKS).join("")].join("_");
}

function readMemory([startedAt, holders = "", marks = ""]: (string | undefined)[]): Memory | undefined {
  if (startedAt === undefined) return undefined;
  return {
    startedAt: Number(startedAt),
    holders: holders.match(/\d{1,12}/g)?.slice(0, MOST_HOLDERS) ?? [],
    marks: marks.match(new RegExp(`.{${MARK_LENGTH}}`, "g")) ?? [],
  };
}

export function writeCursor({ last, current }: Cursor): string {
  const position = current && [current.position.id, current.position.endedAt, ...current.position.path].join("-");
  return `${last ? writeMemory(last) : ""}~${current ? `${writeMemory(current)}~${position}` : ""}`;
}

export function readCursor(text = "~"): Cursor {
  const fields = CURSOR.exec(text)?.slice(1);
  if (!fields) throw new Refusal("cursor: this is not a cursor of this list");
  const [id = "", endedAt, path = ""] = fields.slice(6);
  const position = { id, endedAt: endedAt ? Number(endedAt) : undefined, path: path.split("-").slice(1).map(Number) };
  const current = readMemory(fields.slice(3, 6));
  return { last: readMemory(fields.slice(0, 3)), current: current && { ...current, position } };
}
