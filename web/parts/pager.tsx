import type { VNode } from "preact";
import { useSearchParams } from "wouter-preact";
import { PAGE_SUFFIX } from "../navigation.ts";

/**
 * The cursor of the page in view, and the buttons that turn it. The address holds the page's number and cursor, under a
 * name that starts with `list`. The cursors before it are kept with the history entry, as they could outgrow an address.
 */
export function usePages(list = ""): { cursor?: string; pager(next: string | null | undefined): VNode | null } {
  const name = list + PAGE_SUFFIX;
  const [search, setSearch] = useSearchParams();
  const [, digits = "1", cursor] = /^(\d{1,9})\.(.+)$/s.exec(search.get(name) ?? "") ?? [];
  const number = Number(digits);
  const earlier: string[] = (cursor && history.state?.[name]) || [];
  const turn = (to: number, cursors: string[]) => {
    const next = new URLSearchParams(location.search);
    if (cursors.length === 0) next.delete(name);
    else next.set(name, `${to}.${cursors.at(-1)}`);
    setSearch(next, { replace: true, state: { ...history.state, [name]: cursors.slice(0, -1) } });
  };
  const pager = (next: string | null | undefined) =>
    next || cursor ? (
      <footer class="pager">
        <span class="muted">Page {number}</span>
        <button type="button" disabled={!cursor} onClick={() => turn(number - 1, earlier)}>
          {/* A link that somebody sent does not know the pages before its own. */}
          {number > 2 && earlier.length === 0 ? "First" : "Previous"}
        </button>
        <button
          type="button"
          disabled={!next}
          onClick={() => next && turn(number + 1, cursor ? [...earlier, cursor, next] : [next])}
        >
          Next
        </button>
      </footer>
    ) : null;
  return { cursor, pager };
}
