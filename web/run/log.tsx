import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { call } from "../api/call.ts";
import { useFeed } from "../api/queries.ts";
import { number } from "../format.ts";
import { Empty, Loaded, Sentence } from "../parts/states.tsx";
import { appendLog, type Line, piecesOf } from "./log-lines.ts";

export interface LogSource {
  id: string;
  attempt: number;
  party?: string;
  rank: number;
}

interface Gathered {
  lines: Line[];
  cursor: string;
  more: boolean;
  /** It has been at the end at least once. */
  caughtUp: boolean;
  complete: boolean;
}

/** How close to the bottom, in pixels, still counts as following. */
const NEAR_END = 24;
const SHORT_PAGE = 16_000;
/** Drawing every page of a long log would take far longer than reading it. */
const LINES_WHILE_CATCHING_UP = 100;

export function Log({ source: { id, ...job } }: { source: LogSource }): VNode {
  const query = useFeed<Gathered>(
    ["log", id, job],
    async (log) => {
      const page = await call("getLogs", { params: { id }, query: { ...job, cursor: log?.cursor || undefined } });
      const lines = log && page.text === "" ? log.lines : appendLog(log?.lines ?? [], page.text);
      // A job that prints all the time always has a little more, which can wait for the next turn.
      const isFirst = !log && !lines.at(-1)?.redrawn;
      const more = page.more && (isFirst || page.text === "" || page.text.length > SHORT_PAGE);
      return { lines, cursor: page.cursor, more, caughtUp: log?.caughtUp || !more, complete: page.complete };
    },
    0,
  );
  return (
    <Loaded query={query}>
      {({ lines, caughtUp, complete }) =>
        lines.length === 0 ? (
          <Empty
            title={complete ? "There is no output" : "No output yet"}
            hint={complete ? "The job printed nothing, or its log has expired." : undefined}
          />
        ) : (
          <Lines
            lines={caughtUp ? lines : lines.slice(-LINES_WHILE_CATCHING_UP)}
            state={complete ? "The log is complete." : caughtUp ? "Live." : "Catching up…"}
            command={`slotwise logs ${id} --attempt ${job.attempt}`}
          />
        )
      }
    </Loaded>
  );
}

function Lines({ lines, state, command }: { lines: Line[]; state: string; command: string }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [follows, setFollows] = useState(true);
  useLayoutEffect(() => {
    if (follows) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines, follows]);
  const rows = useMemo(() => lines.map(rowOf), [lines]);
  const dropped = (lines[0]?.number ?? 1) - 1;
  return (
    <>
      <div
        ref={box}
        class="log"
        role="log"
        aria-live="off"
        aria-label="Log"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          setFollows(scrollHeight - scrollTop - clientHeight < NEAR_END)
        }
      >
        {rows}
      </div>
      <footer class="pager">
        <span class="muted">
          {state}{" "}
          {dropped > 0 && (
            <Sentence text={`The first ${number(dropped)} lines are left out; \`${command}\` prints them.`} />
          )}
        </span>
        <button type="button" disabled={follows} onClick={() => setFollows(true)}>
          Go to the end
        </button>
      </footer>
    </>
  );
}

/** A node that is given again is not drawn again, so a new line costs the same in a long log. */
const drawn = new WeakMap<Line, VNode>();

function rowOf(line: Line): VNode {
  const row = drawn.get(line) ?? (
    <div key={line.number} data-line={line.number}>
      {piecesOf(line.text).map(({ text, style }, index) =>
        style ? (
          <span key={index} class={style}>
            {text}
          </span>
        ) : (
          text
        ),
      )}
    </div>
  );
  drawn.set(line, row);
  return row;
}
