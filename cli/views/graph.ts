interface GraphNode {
  id: string;
  after: string[];
}

const MOST_LANES = 10;

/**
 * Draws a graph beside a list whose parents come first, one string a row. A node's line goes down its lane until its
 * last child. undefined when the drawing would be too wide to read.
 */
export function drawGraph(nodes: GraphNode[]): string[] | undefined {
  const lastChild = new Map(nodes.flatMap((node) => node.after.map((parent) => [parent, node.id] as const)));
  const lanes: (string | undefined)[] = [];
  const rows: string[] = [];
  for (const node of nodes) {
    const joined = node.after.map((parent) => lanes.indexOf(parent)).filter((lane) => lane >= 0);
    const ending = joined.filter((lane) => lastChild.get(lanes[lane] ?? "") === node.id);
    const column = ending.length > 0 ? Math.min(...ending) : [...lanes, undefined].indexOf(undefined);
    if (column >= MOST_LANES) return undefined;
    const [left, right] = [Math.min(column, ...joined), Math.max(column, ...joined)];
    const glyph = (lane: number) => {
      const side = lane === left ? 0 : lane === right ? 2 : 1;
      if (lane === column) return "●";
      if (joined.includes(lane)) return (ending.includes(lane) ? "╰┴╯" : "├┼┤")[side];
      if (lanes[lane] !== undefined) return "│";
      return lane > left && lane < right ? "─" : " ";
    };
    const cells = Array.from({ length: Math.max(lanes.length, column + 1) }, (_, lane) => {
      return glyph(lane) + (lane >= left && lane < right ? "─" : " ");
    });
    rows.push(cells.join("").trimEnd());
    for (const lane of ending) lanes[lane] = undefined;
    lanes[column] = lastChild.has(node.id) ? node.id : undefined;
  }
  return rows;
}
