import type { UseQueryResult } from "@tanstack/preact-query";
import type { ComponentChildren, VNode } from "preact";
import { mayPass } from "../api/call.ts";
import { capitalised, clockTime } from "../format.ts";

/** Code; or else a quotation, such as a job's last line, whose backticks are its own. */
const CODE_OR_QUOTATION = /(`[^`]+`|"(?:[^"\\]|\\.)*")/;

/** One of the scheduler's sentences, with what stands between backticks set as code. */
export function Sentence({ text }: { text: string }): VNode {
  const draw = (part: string, index: number) =>
    index % 2 && part.startsWith("`") ? <code key={index}>{part.slice(1, -1)}</code> : part;
  return <span>{text.split(CODE_OR_QUOTATION).map(draw)}</span>;
}

export function Empty({
  title,
  hint,
  children,
}: {
  title: string;
  hint?: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {hint && <Sentence text={hint} />}
      {children}
    </div>
  );
}

/** Draws a query's data. While the scheduler is away, the last answer stays, under a warning. */
export function Loaded<T>(props: { query: UseQueryResult<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error, dataUpdatedAt, refetch } = props.query;
  return (
    <>
      {error && (
        <div class="trouble" role="alert">
          <Sentence text={capitalised(error.message)} />
          {data !== undefined && <span class="muted">Showing what was known at {clockTime(dataUpdatedAt, true)}.</span>}
          {mayPass(error) && (
            <button type="button" onClick={() => refetch()}>
              Try again
            </button>
          )}
        </div>
      )}
      {data !== undefined ? props.children(data) : !error && <div class="empty loading">Loading…</div>}
    </>
  );
}
