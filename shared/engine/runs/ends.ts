import { ENDS, endKey, past } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { growingPages } from "./growing-pages.ts";
import { readEntries } from "./store.ts";

// Lists submissions by when they ended, so that the latest are found without reading past a long queue.
// A row is put before the write that it stands for, and is only a hint: a rerun or a clean leaves it stale.
const ends = new Table<{ id: string; endedAt: number }>();

export async function listEnd(ports: TablePorts, { id, endedAt, path }: Entry): Promise<void> {
  if (endedAt !== undefined && path.length === 0) await ends.put(ports, endKey(id, endedAt), { id, endedAt });
}

export async function unlistEnd(ports: TablePorts, { id, endedAt = 0 }: Entry): Promise<void> {
  await ends.delete(ports, endKey(id, endedAt));
}

/** Ended submissions, the latest end first. */
export async function* latestEnded(
  ports: TablePorts,
  limit: number,
  from?: { id: string; endedAt: number },
): AsyncGenerator<Entry> {
  const after = from && past(endKey(from.id, from.endedAt).sk);
  for await (const page of growingPages(ports, ends, ENDS, { after, limit, reverse: true })) {
    const ids = page.map(({ value }) => value.id);
    const found = new Map((await readEntries(ports, ids)).map(({ value }) => [value.id, value]));
    for (const { value } of page) {
      const entry = found.get(value.id);
      if (entry?.endedAt === value.endedAt) yield entry;
    }
  }
}

/** Deletes a page of the rows from before this instant. */
export async function expireEnds(ports: TablePorts, before: number): Promise<void> {
  const { items } = await ends.page(ports, ENDS, { limit: 1_000 });
  await ends.deleteMany(
    ports,
    items.filter(({ value }) => value.endedAt < before).map(({ key }) => key),
  );
}
