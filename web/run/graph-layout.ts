interface Step {
  id: string;
  after: string[];
}

export const NODE = { width: 184, height: 68 };
const GAP = { across: 56, down: 16 };

export interface GraphLayout<T> {
  nodes: { step: T; x: number; y: number }[];
  edges: { key: string; parent: T; path: string }[];
  width: number;
  height: number;
}

/**
 * Lays steps, which come parents first, out from left to right. An edge that passes a column takes a row there, so
 * that it never runs behind a step.
 */
export function layGraph<T extends Step>(steps: T[]): GraphLayout<T> {
  const places = new Map<string, { step: T; column: number; row: number }>();
  /** By column, the rows that are taken, and the row in which each parent's edges pass. */
  const columns: { taken: Set<number>; passing: Map<string, number> }[] = [];
  const takeRow = (column: number, wanted: number): number => {
    columns[column] ??= { taken: new Set(), passing: new Map() };
    let row = wanted;
    while (columns[column].taken.has(row)) row++;
    columns[column].taken.add(row);
    return row;
  };
  const parentsOf = (step: T) => step.after.flatMap((id) => places.get(id) ?? []);
  for (const step of steps) {
    const parents = parentsOf(step);
    const column = Math.max(-1, ...parents.map((parent) => parent.column)) + 1;
    const wanted = parents.length > 0 ? Math.min(...parents.map(({ row }) => row)) : 0;
    places.set(step.id, { step, column, row: takeRow(column, wanted) });
  }

  const x = (column: number) => column * (NODE.width + GAP.across);
  const y = (row: number) => row * (NODE.height + GAP.down);
  const middle = (row: number) => y(row) + NODE.height / 2;
  const edges = [...places.values()].flatMap((child) =>
    parentsOf(child.step).map((parent) => {
      let row = parent.row;
      let path = `M${x(parent.column) + NODE.width},${middle(row)}`;
      for (let column = parent.column + 1; column <= child.column; column++) {
        const passes = column < child.column;
        const next = passes ? (columns[column]?.passing.get(parent.step.id) ?? takeRow(column, row)) : child.row;
        if (passes) columns[column]?.passing.set(parent.step.id, next);
        const bend = x(column) - GAP.across / 2;
        path += `C${bend},${middle(row)} ${bend},${middle(next)} ${x(column)},${middle(next)}${passes ? `h${NODE.width}` : ""}`;
        row = next;
      }
      return { key: `${parent.step.id} ${child.step.id}`, parent: parent.step, path };
    }),
  );
  const lastRow = Math.max(0, ...columns.map(({ taken }) => Math.max(...taken)));
  return {
    nodes: [...places.values()].map(({ step, column, row }) => ({ step, x: x(column), y: y(row) })),
    edges,
    width: x(columns.length - 1) + NODE.width,
    height: y(lastRow) + NODE.height,
  };
}
