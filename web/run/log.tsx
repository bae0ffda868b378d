import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { call } from "../api/call.ts";
import { useFeed } from "../api/queries.ts";
import { Empty, Loaded, Sentence } from "../parts/states.tsx";
import { LogBox } from "./log-box.tsx";
import { download } from "./log-download.ts";
import { patternFor } from "./log-lines.ts";
import { type AskLog, type Direction, LogReader } from "./log-reader.ts";
import { type LogWindow, rowsOf } from "./log-window.ts";
import { useLogWork } from "./log-work.ts";

export interface LogSource {
  id: string;
  attempt: number;
  party?: string;
  rank: number;
}

/** Each reader needs a feed of its own, also of the same log. */
let readers = 0;

export function Log({ source }: { source: LogSource }): VNode {
  const { id, ...job } = source;
  const [window, setWindow] = useState<LogWindow>();
  const [{ reader, key }] = useState(() => {
    const ask: AskLog = (query) => call("getLogs", { params: { id }, query: { ...job, ...query, timestamps: true } });
    return { reader: new LogReader(ask, setWindow), key: ["log", ++readers] };
  });
  const query = useFeed(key, async () => ({ more: false, complete: await reader.poll() }), 0);
  return (
    <Loaded query={query}>
      {() =>
        window?.pages.length ? (
          <Output source={source} reader={reader} window={window} />
        ) : (
          <Empty
            title={window?.complete ? "There is no output" : "No output yet"}
            hint={window?.complete ? "The job printed nothing, or its log has expired." : undefined}
          />
        )
      }
    </Loaded>
  );
}

function Output({ source, reader, window }: { source: LogSource; reader: LogReader; window: LogWindow }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const work = useLogWork();
  const [follows, setFollows] = useState(true);
  const [showsTimes, setShowsTimes] = useState(false);
  const [wanted, setWanted] = useState("");
  const [found, setFound] = useState<{ key: number }>();
  const rows = useMemo(() => rowsOf(window), [window.pages, window.startKey]);
  const pattern = useMemo(() => (wanted ? patternFor(wanted) : undefined), [wanted]);

  const follow = (wish: boolean) => {
    reader.follows = wish;
    setFollows(wish);
  };
  const load = (direction: Direction) => {
    follow(false);
    box.current?.scrollTo(0, direction === "earlier" ? 0 : box.current.scrollHeight);
    // The button goes when there is no more to load.
    box.current?.focus({ preventScroll: true });
    work.start("Loading", () => reader.load(direction));
  };
  const goToEnd = () => {
    work.stop?.();
    follow(true);
    setFound(undefined);
    // Should it fail, the next poll tries again and tells why.
    reader.goToEnd().catch(() => undefined);
  };
  const find = (direction: Direction) => {
    if (!pattern) return;
    work.start("Searching", async (walk) => {
      const key = await reader.find(pattern, found?.key, direction, walk);
      if (key === undefined) return `No ${direction} line has a match.`;
      follow(false);
      return setFound({ key });
    });
  };

  return (
    <>
      <form
        class="log-tools"
        onSubmit={(event) => {
          event.preventDefault();
          find("earlier");
        }}
      >
        <input
          type="search"
          aria-label="Search the log"
          placeholder="Search the log"
          value={wanted}
          onInput={({ currentTarget }) => {
            work.stop?.();
            setWanted(currentTarget.value);
            setFound(undefined);
          }}
        />
        <button type="submit" aria-disabled={!pattern}>
          Find earlier
        </button>
        <button type="button" aria-disabled={!pattern} onClick={() => find("later")}>
          Find later
        </button>
        <label>
          <input type="checkbox" checked={showsTimes} onChange={() => setShowsTimes(!showsTimes)} /> Times
        </label>
        <button
          type="button"
          onClick={() => work.start("Downloading", (walk) => download(reader, fileOf(source), walk))}
        >
          Download
        </button>
      </form>
      <LogBox
        {...{ box, rows, follows, showsTimes, pattern, found }}
        onScroll={(atBottom) => follow(atBottom && (window.atEnd || reader.follows))}
      />
      <footer class="log-state">
        <span class="muted">
          <span>{stateOf(window)}</span> <Sentence text={work.status} />
        </span>
        {work.stop && (
          <button
            type="button"
            onClick={() => {
              box.current?.focus({ preventScroll: true });
              work.stop?.();
            }}
          >
            Stop
          </button>
        )}
        {window.earlier !== null && (
          <button type="button" onClick={() => load("earlier")}>
            Load earlier
          </button>
        )}
        {!window.atEnd && (
          <button type="button" onClick={() => load("later")}>
            Load later
          </button>
        )}
        {/* Not `disabled`, which would drop the keyboard's focus. */}
        <button type="button" aria-disabled={follows} onClick={goToEnd}>
          Go to the end
        </button>
      </footer>
    </>
  );
}

function stateOf({ atEnd, complete }: LogWindow): string {
  if (!atEnd) return "Later lines are not shown.";
  return complete ? "The log is complete." : "Live.";
}

function fileOf({ id, attempt, party, rank }: LogSource): string {
  return `${["run", id, "attempt", attempt, party, rank || undefined].filter(Boolean).join("-")}.log`;
}
