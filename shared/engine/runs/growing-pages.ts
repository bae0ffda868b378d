import type { KeyRange } from "../../ports/store.ts";
import type { Stored, Table, TablePorts } from "../../ports/table.ts";

const GROWTH = 4;
const LARGEST = 1_000;

/** A range in pages that start at `limit` and grow: a reader who wants more than the first is usually searching. */
export async function* growingPages<T>(
  ports: TablePorts,
  table: Table<T>,
  pk: string,
  range: KeyRange & { limit: number },
): AsyncGenerator<Stored<T>[]> {
  let { after, limit } = range;
  do {
    const page = await table.page(ports, pk, { ...range, after, limit });
    yield page.items;
    after = page.next;
    limit = Math.min(limit * GROWTH, LARGEST);
  } while (after);
}
