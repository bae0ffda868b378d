import { type Store, Table } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { partOf } from "./store.ts";

/** "This child waits for that parent", stored under the parent for as long as the parent is. */
const edges = new Table<{ child: string }>();

const EDGE_PAGE = 50;

export function putEdges(store: Store, children: Entry[]): Promise<void> {
  // A sweep or pipeline waits through its runs.
  const runs = children.filter((child) => child.kind === "run");
  return edges.putMany(
    store,
    runs.flatMap(({ id, after }) =>
      after.map((parent) => ({ key: { pk: partOf("edges", parent), sk: `${parent}>${id}` }, value: { child: id } })),
    ),
  );
}

/** The ids of the runs that wait, or waited, for this parent, a page at a time. */
export async function* childrenOf(store: Store, parent: string): AsyncGenerator<string[]> {
  let after: string | undefined;
  do {
    const page = await edges.page(store, partOf("edges", parent), { prefix: `${parent}>`, after, limit: EDGE_PAGE });
    if (page.items.length > 0) yield page.items.map(({ value }) => value.child);
    after = page.next;
  } while (after);
}

/** Leaves out the parents that surely have no children, at one read for all the runs of a sweep. */
export async function mayHaveChildren(store: Store, parents: Entry[]): Promise<Entry[]> {
  const [first] = parents;
  if (!first || parents.length === 1) return parents;
  const prefix = first.id.slice(0, first.id.lastIndexOf(".") + 1);
  if (prefix === "" || !parents.every(({ id }) => id.startsWith(prefix))) return parents;
  const { items } = await edges.page(store, partOf("edges", first.id), { prefix, limit: 1 });
  return items.length > 0 ? parents : [];
}

/** The runs of other submissions that wait, or waited, for anything in this one. */
export async function outsideChildrenOf(store: Store, id: string): Promise<string[]> {
  const all = await edges.all(store, partOf("edges", id));
  return all.map(({ value }) => value.child).filter((child) => rootOf(child) !== id);
}
