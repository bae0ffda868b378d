import type { Client, EntryView, RunFilter } from "../client/index.ts";
import { bounds } from "../shared/contract/bounds.ts";

/** How far a search goes. The scheduler bounds the work of each page, so `pages` bounds the whole. */
export interface Reach {
  rows: number;
  pages: number;
}

interface Found {
  entries: EntryView[];
  /** There is a match beyond `entries`. */
  hasMore: boolean;
  /** The pages ran out first, so there may be. */
  gaveUp: boolean;
}

/** The newest matches. A rare one could otherwise lead through every run there is. */
export async function search(client: Client, filter: RunFilter, { rows, pages }: Reach): Promise<Found> {
  const entries: EntryView[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < pages; page++) {
    const limit = Math.min(rows + 1 - entries.length, bounds.pageSize);
    const answer = await client.call("listRuns", { query: { ...filter, limit, cursor } });
    const hasMore = entries.push(...answer.runs) > rows;
    if (hasMore || !answer.cursor) return { entries: entries.slice(0, rows), hasMore, gaveUp: false };
    cursor = answer.cursor;
  }
  return { entries, hasMore: false, gaveUp: true };
}
