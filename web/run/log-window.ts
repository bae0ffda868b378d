import type { LogPage } from "../../shared/contract/api/log-routes.ts";
import { type Line, linesOf } from "./log-lines.ts";

const MOST_LINES = 5_000;
const MOST_CHARACTERS = 1_000_000;

/** The stretch of a log that the page holds. It is kept as it came, so it does not matter where it was cut. */
export interface LogWindow {
  /** Only those with text. Each has the cursors to read on from, once its neighbour has been dropped. */
  pages: LogPage[];
  /** A line keeps its key while the window moves. This is the first line's. */
  firstKey: number;
  /** The key of the log's first line, once that has been seen. Until then lines have no numbers. */
  startKey?: number;
  earlier: string | null;
  cursor: string;
  /** The log ended here when it was last asked. */
  atEnd: boolean;
  complete: boolean;
}

export interface Row extends Line {
  key: number;
  number?: number;
  time?: string | null;
}

/** Nobody knows how many lines lie between it and the window before, so its keys start far from that one's. */
export function windowOf(tail: LogPage, before?: LogWindow): LogWindow {
  const firstKey = before ? before.firstKey + 2 ** 32 : 0;
  const { cursor, complete } = tail;
  return withEarlier({ pages: [], firstKey, earlier: null, cursor, atEnd: true, complete }, tail);
}

export function withEarlier(window: LogWindow, page: LogPage): LogWindow {
  const firstKey = window.firstKey - newlinesIn(page);
  const startKey = page.earlier === null ? firstKey : window.startKey;
  const pages = page.text === "" ? window.pages : [page, ...window.pages];
  let moved = { ...window, pages, firstKey, startKey, earlier: page.earlier };
  while (canShrink(moved)) {
    const kept = moved.pages.slice(0, -1);
    moved = { ...moved, pages: kept, cursor: kept.at(-1)?.cursor ?? "", atEnd: false, complete: false };
  }
  return moved;
}

export function withLater(window: LogWindow, page: LogPage): LogWindow {
  const pages = page.text === "" ? window.pages : [...window.pages, page];
  let moved = { ...window, pages, cursor: page.cursor, atEnd: !page.more, complete: page.complete };
  while (canShrink(moved)) {
    const [dropped, ...kept] = moved.pages;
    const firstKey = moved.firstKey + (dropped ? newlinesIn(dropped) : 0);
    moved = { ...moved, pages: kept, firstKey, earlier: kept[0]?.earlier ?? null };
  }
  return moved;
}

export function overflows(pages: LogPage[]): boolean {
  const total = (size: (page: LogPage) => number) => pages.reduce((sum, page) => sum + size(page), 0);
  return total(({ lines }) => lines) > MOST_LINES || total(({ text }) => text.length) > MOST_CHARACTERS;
}

export function rowsOf({ pages, firstKey, startKey }: Pick<LogWindow, "pages" | "firstKey" | "startKey">): Row[] {
  const lines = linesOf(pages.map(({ text }) => text).join(""));
  const times = pages.flatMap((page) => page.times ?? []);
  // The first line has no time if it began before the window.
  const untimed = lines.length - times.length;
  return lines.map((line, index) => {
    const key = firstKey + index;
    return {
      ...line,
      key,
      number: startKey === undefined ? undefined : key - startKey + 1,
      time: times[index - untimed],
    };
  });
}

/** The page beside a new one stays, as that is where the reader is. */
function canShrink({ pages }: LogWindow): boolean {
  return pages.length > 2 && overflows(pages);
}

function newlinesIn({ text }: LogPage): number {
  return text.split("\n").length - 1;
}
