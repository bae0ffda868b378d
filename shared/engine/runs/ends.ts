import { type Key, type Store, Table } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { sortable } from "../../rules/sortable.ts";
import { readEntries } from "./store.ts";

// Lists submissions by when they ended, so that the latest are found without reading past a long queue.
// A row is put before the write that it stands for, and is only a hint: a rerun or a clean leaves it stale.

const ENDS = "ends";
const ends = new Table<{ id: string; endedAt: number }>();

function endKey(id: string, endedAt: number): Key {
  return { pk: ENDS, sk: `${sortable(endedAt, 15)}#${sortable(id)}` };
}

export async function listEnd(store: Store, { id, endedAt, path }: Entry): Promise<void> {
  if (endedAt !== undefined && path.length === 0) await ends.put(store, endKey(id, endedAt), { id, endedAt });
}

export async function unlistEnd(store: Store, { id, endedAt = 0 }: Entry): Promise<void> {
  await ends.delete(store, endKey(id, endedAt));
}

/** Ended submissions, the latest end first. */
export async function* latestEnded(
  store: Store,
  limit: number,
  from?: { id: string; endedAt: number },
): AsyncGenerator<Entry> {
  let after = from && `${endKey(from.id, from.endedAt).sk}$`;
  do {
    const page = await ends.page(store, ENDS, { after, limit, reverse: true });
    const ids = page.items.map(({ value }) => value.id);
    const found = new Map((await readEntries(store, ids)).map(({ value }) => [value.id, value]));
    for (const { value } of page.items) {
      const entry = found.get(value.id);
      if (entry?.endedAt === value.endedAt) yield entry;
    }
    after = page.next;
  } while (after);
}

/** Deletes a page of the rows from before this instant. */
export async function expireEnds(store: Store, before: number): Promise<void> {
  const { items } = await ends.page(store, ENDS, { limit: 1_000 });
  await ends.deleteMany(
    store,
    items.filter(({ value }) => value.endedAt < before).map(({ key }) => key),
  );
}
