import type { LogPage } from "../../shared/contract/api/log-routes.ts";
import { matches } from "./log-lines.ts";
import { type LogWindow, overflows, rowsOf, windowOf, withEarlier, withLater } from "./log-window.ts";

export type AskLog = (query: { cursor?: string; tail?: number; before?: string }) => Promise<LogPage>;
export type Direction = "earlier" | "later";

/** A walk through a log that may be long. */
export interface Walk {
  signal: AbortSignal;
  onPage(page: LogPage): void;
}

const LINES_AT_ONCE = 1_000;
const LINES_WHILE_SEARCHING = 10_000;
/** A log that is further ahead than this many pages is not read up to its end, but from there. */
const PAGES_TO_CATCH_UP = 5;

/** Moves a window over one job's log, one move at a time. */
export class LogReader {
  /** Whether the user is at the end. If not, nothing that is shown may be dropped unasked. */
  follows = true;
  private window?: LogWindow;
  private moving: Promise<unknown> = Promise.resolve();
  private moves = 0;

  constructor(
    private readonly ask: AskLog,
    private readonly onMove: (window: LogWindow) => void,
  ) {}

  /** Takes in what is new, and says whether the log is complete. It does not wait for a long search. */
  async poll(): Promise<boolean> {
    if (this.moves === 0) await this.move((window) => (window ? this.caughtUp(window) : this.end()));
    return this.window?.complete ?? false;
  }

  goToEnd(): Promise<void> {
    return this.move(async (window) => (window?.atEnd ? window : this.end()));
  }

  load(direction: Direction): Promise<void> {
    return this.move(async (window) => window && this.extended(window, direction));
  }

  /** The key of the nearest matching line past `from`, anywhere in the log. The window moves only if there is one. */
  async find(pattern: RegExp, from: number | undefined, direction: Direction, walk: Walk): Promise<number | undefined> {
    let found: number | undefined;
    await this.move(async (start) => {
      if (!start) return start;
      // Without a line to start from, all of the window counts.
      const key = rowsOf(start).find(({ key }) => key === from)?.key ?? (direction === "later" ? -Infinity : Infinity);
      let window = start;
      found = nearest(window, pattern, key, direction);
      while (found === undefined && hasMore(window, direction) && !walk.signal.aborted) {
        const page = await this.pageBeside(window, direction, LINES_WHILE_SEARCHING);
        walk.onPage(page);
        window = join(window, page, direction);
        // Most pages have no match, which is quicker to tell of one page than of the window.
        const isHit = nearest({ pages: [page], firstKey: 0 }, pattern, -1, "later") !== undefined;
        if (isHit) found = nearest(window, pattern, key, direction);
      }
      return found === undefined ? start : window;
    });
    return found;
  }

  /** Gives every page from the start to the present end, and leaves the window alone. */
  async readAll({ signal, onPage }: Walk): Promise<void> {
    for (let page: LogPage | undefined; page?.more !== false && !signal.aborted; onPage(page)) {
      page = await this.ask({ cursor: page?.cursor });
    }
  }

  private move(next: (window: LogWindow | undefined) => Promise<LogWindow | undefined>): Promise<void> {
    this.moves++;
    const moved = this.moving
      .then(async () => {
        this.window = await next(this.window);
        if (this.window) this.onMove(this.window);
      })
      .finally(() => this.moves--);
    this.moving = moved.catch(() => undefined);
    return moved;
  }

  private async end(): Promise<LogWindow> {
    const window = windowOf(await this.ask({ tail: LINES_AT_ONCE }), this.window);
    return window.pages.length > 0 ? window : this.extended(window, "earlier");
  }

  private async caughtUp(start: LogWindow): Promise<LogWindow> {
    if (!start.atEnd) return this.follows ? this.end() : start;
    const added: LogPage[] = [];
    let window = start;
    do {
      const page = await this.pageBeside(window, "later");
      added.push(page);
      if (!this.follows && page.text !== "" && overflows([...window.pages, page])) return { ...window, atEnd: false };
      if (overflows(added)) return this.end();
      window = withLater(window, page);
    } while (!window.atEnd && added.length < PAGES_TO_CATCH_UP);
    return window.atEnd || !this.follows ? window : this.end();
  }

  /** CloudWatch's pages may be empty, so it reads on to the next text. */
  private async extended(start: LogWindow, direction: Direction): Promise<LogWindow> {
    let window = start;
    for (let text = ""; text === "" && hasMore(window, direction); ) {
      const page = await this.pageBeside(window, direction);
      window = join(window, page, direction);
      text = page.text;
    }
    return window;
  }

  private pageBeside({ earlier, cursor }: LogWindow, direction: Direction, tail = LINES_AT_ONCE): Promise<LogPage> {
    return this.ask(direction === "later" ? { cursor: cursor || undefined } : { tail, before: earlier ?? undefined });
  }
}

function hasMore({ earlier, atEnd }: LogWindow, direction: Direction): boolean {
  return direction === "later" ? !atEnd : earlier !== null;
}

function join(window: LogWindow, page: LogPage, direction: Direction): LogWindow {
  return direction === "later" ? withLater(window, page) : withEarlier(window, page);
}

function nearest(
  window: Pick<LogWindow, "pages" | "firstKey">,
  pattern: RegExp,
  key: number,
  direction: Direction,
): number | undefined {
  const keys = rowsOf(window).flatMap((row) => (matches(row, pattern) ? row.key : []));
  return direction === "later" ? keys.find((each) => each > key) : keys.findLast((each) => each < key);
}
