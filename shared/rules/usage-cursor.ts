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
  /** The number of the last change to runs that has been allowed for. */
  change: number;
  /** The latest pass that read every live submission. */
  survey: Survey;
}

interface Survey {
  startedAt: number;
  /** Stands for the groups' ledgers at its start. */
  ledgers: string;
  /** How many items it read. */
  cost: number;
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

const MARK = `[0-9a-f]{${MARK_LENGTH}}`;
// A cursor of 0.1 ends after the marks.
const MEMORY = `\\d{1,15}_[\\d.]*_(?:${MARK})*(?:_\\d{1,15}_\\d{1,15}_(?:${MARK})?_\\d{1,15})?`;
const CURSOR = new RegExp(`^(${MEMORY})?~(?:(${MEMORY})~(\\d{1,12})-(\\d{0,15})((?:-\\d{1,5}){0,2}))?$`);

function writeMemory({ startedAt, holders, marks, change, survey }: Memory): string {
  const lists = [holders.slice(0, MOST_HOLDERS).join("."), marks.slice(0, MOST_MARKS).join("")];
  return [startedAt, ...lists, change, survey.startedAt, survey.ledgers, survey.cost].join("_");
}

function readMemory(text: string | undefined): Memory | undefined {
  if (text === undefined) return undefined;
  const [startedAt, holders = "", marks = "", change = 0, surveyedAt = 0, ledgers = "", cost = 0] = text.split("_");
  return {
    startedAt: Number(startedAt),
    holders: holders.match(/\d{1,12}/g)?.slice(0, MOST_HOLDERS) ?? [],
    marks: marks.match(new RegExp(MARK, "g")) ?? [],
    change: Number(change),
    survey: { startedAt: Number(surveyedAt), ledgers, cost: Number(cost) },
  };
}

export function writeCursor({ last, current }: Cursor): string {
  const position = current && [current.position.id, current.position.endedAt, ...current.position.path].join("-");
  return `${last ? writeMemory(last) : ""}~${current ? `${writeMemory(current)}~${position}` : ""}`;
}

export function readCursor(text = "~"): Cursor {
  const fields = CURSOR.exec(text)?.slice(1);
  if (!fields) throw new Refusal("cursor: this is not a cursor of this list");
  const [id = "", endedAt, path = ""] = fields.slice(2);
  const position = { id, endedAt: endedAt ? Number(endedAt) : undefined, path: path.split("-").slice(1).map(Number) };
  const current = readMemory(fields[1]);
  return { last: readMemory(fields[0]), current: current && { ...current, position } };
}
