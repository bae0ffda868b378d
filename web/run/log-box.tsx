import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { dateTime } from "../format.ts";
import { markedPieces } from "./log-lines.ts";
import type { Row } from "./log-window.ts";

/** How close to the bottom, in pixels, still counts as being there. */
const NEAR_END = 24;

interface Props {
  box: RefObject<HTMLDivElement>;
  rows: Row[];
  follows: boolean;
  showsTimes: boolean;
  pattern?: RegExp;
  /** The match to bring into view. */
  found?: { key: number };
  onScroll(atBottom: boolean): void;
}

/** The lines. While they change it stays at the bottom, or else on the line that was being read. */
export function LogBox({ box, rows, follows, showsTimes, pattern, found, onScroll }: Props): VNode {
  // Taken before the new rows are drawn.
  const anchor = useMemo(() => topRow(box.current), [rows]);
  const rowAt = (key?: number | string) => box.current?.querySelector<HTMLElement>(`[data-key="${key}"]`);
  useLayoutEffect(() => {
    const row = rowAt(anchor?.key);
    if (row && anchor && row.offsetTop !== anchor.top)
      box.current?.scrollTo(0, row.offsetTop - anchor.top + anchor.scrolled);
  }, [rows]);
  useLayoutEffect(() => {
    if (follows) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [rows, follows, showsTimes]);
  useLayoutEffect(() => {
    const row = rowAt(found?.key);
    if (row) box.current?.scrollTo(0, row.offsetTop - box.current.clientHeight / 2);
  }, [found]);

  const drawn = useMemo(
    () => rows.map((row) => drawRow(row, { showsTimes, pattern, found })),
    [rows, showsTimes, pattern, found],
  );
  const hasGutter = showsTimes || rows[0]?.number !== undefined;
  return (
    <div
      ref={box}
      class={`log ${showsTimes ? "timed" : hasGutter ? "numbered" : ""}`}
      role="log"
      aria-live="off"
      aria-label="Log"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        onScroll(scrollHeight - scrollTop - clientHeight < NEAR_END)
      }
    >
      {drawn}
    </div>
  );
}

function topRow(box: HTMLElement | null): { key?: string; top: number; scrolled: number } | undefined {
  const scrolled = box?.scrollTop ?? 0;
  const row = [...(box?.querySelectorAll("div") ?? [])].find(({ offsetTop }) => offsetTop >= scrolled);
  return row && { key: row.dataset.key, top: row.offsetTop, scrolled };
}

function drawRow(row: Row, { showsTimes, pattern, found }: Pick<Props, "showsTimes" | "pattern" | "found">): VNode {
  const { key, number, time } = row;
  return (
    <div
      key={key}
      data-key={key}
      data-line={number}
      data-time={showsTimes ? (time ? dateTime(time) : "not known") : undefined}
      aria-current={key === found?.key || undefined}
    >
      {markedPieces(row, pattern).map(({ text, style, marked }, index) => {
        const Tag = marked ? "mark" : "span";
        return style || marked ? (
          <Tag key={index} class={style}>
            {text}
          </Tag>
        ) : (
          text
        );
      })}
    </div>
  );
}
