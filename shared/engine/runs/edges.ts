import { edgeKey, edgesOf, partOf } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { distantSourcesOf } from "../../rules/decisions/decision.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";

/** "This child waits for that parent", stored under the parent for as long as the parent is. */
const edges = new Table<{ child: string }>();

const EDGE_PAGE = 50;

export function putEdges(ports: TablePorts, children: Entry[]): Promise<void> {
  // A sweep or pipeline waits through its runs.
  const runs = children.filter((child) => child.kind === "run");
  // A rerun stops at a step that stays failed, and an `always` step behind that may still hold older values.
  const parentsOf = (run: Run): string[] => [...run.after, ...distantSourcesOf(run)];
  return edges.putMany(
    ports,
    runs.flatMap((run) => parentsOf(run).map((parent) => ({ key: edgeKey(parent, run.id), value: { child: run.id } }))),
  );
}

/** The ids of the runs that wait, or waited, for this parent, a page at a time. */
export async function* childrenOf(ports: TablePorts, parent: string): AsyncGenerator<string[]> {
  const { pk, prefix } = edgesOf(parent);
  let after: string | undefined;
  do {
    const page = await edges.page(ports, pk, { prefix, after, limit: EDGE_PAGE });
    if (page.items.length > 0) yield page.items.map(({ value }) => value.child);
    after = page.next;
  } while (after);
}

/** Leaves out the parents that surely have no children, at one read for all the runs of a sweep. */
export async function mayHaveChildren(ports: TablePorts, parents: Entry[]): Promise<Entry[]> {
  const [first] = parents;
  if (!first || parents.length === 1) return parents;
  const prefix = first.id.slice(0, first.id.lastIndexOf(".") + 1);
  if (prefix === "" || !parents.every(({ id }) => id.startsWith(prefix))) return parents;
  const { items } = await edges.page(ports, partOf("edges", first.id), { prefix, limit: 1 });
  return items.length > 0 ? parents : [];
}

/** The runs of other submissions that wait, or waited, for anything in this one. */
export async function outsideChildrenOf(ports: TablePorts, id: string): Promise<string[]> {
  const all = await edges.all(ports, partOf("edges", id));
  return all.map(({ value }) => value.child).filter((child) => rootOf(child) !== id);
}
