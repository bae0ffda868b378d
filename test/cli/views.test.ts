import fc from "fast-check";
import stringWidth from "string-width";
import { expect, it } from "vitest";
import { splitWords } from "../../cli/spec/words.ts";
import { table } from "../../cli/table.ts";
import { commandLine } from "../../cli/text.ts";
import { drawGraph } from "../../cli/views/graph.ts";
import { TerminalLog } from "../../cli/views/terminal-log.ts";

const graph = (parents: Record<string, string[]>) =>
  drawGraph(Object.entries(parents).map(([id, after]) => ({ id, after })));

it("draws forks and joins", () => {
  expect(graph({ a: [], b: ["a"], c: ["a"], d: ["a"], e: ["b", "c", "d"], f: [] })).toEqual([
    "●",
    "├─●",
    "├─│─●",
    "● │ │",
    "●─┴─╯",
    "●",
  ]);
});

it("draws a chain of any length, and gives up on a graph too wide to read", () => {
  const steps = Array.from({ length: 1_000 }, (_, n) => `s${n}`);
  expect(graph(Object.fromEntries(steps.map((id, n) => [id, n > 0 ? [`s${n - 1}`] : []])))).toEqual(
    steps.map(() => "●"),
  );
  expect(graph({ ...Object.fromEntries(steps.map((id) => [id, []])), last: steps })).toBeUndefined();
});

it("keeps only colours in a terminal's log, wherever the pages are cut", () => {
  const log = "\x1b[31mred\x1b[0m\x1b]0;title\x07\x1b[2J\x1b]52;c;eA==\x1b\\ 50%\r100%\x07\x9b\x1bc\n";
  for (let cut = 0; cut <= log.length; cut++) {
    const terminal = new TerminalLog();
    expect(terminal.filter(log.slice(0, cut)) + terminal.filter(log.slice(cut))).toBe("\x1b[31mred\x1b[0m 50%\r100%\n");
  }
});

it("fits any text into a table's width, one safe line a row", () => {
  const property = fc.property(fc.array(fc.string({ unit: "binary", maxLength: 60 }), { minLength: 1 }), (rows) => {
    const columns = [
      { title: "id", cell: () => 1 },
      { title: "text", cell: (row: string) => `x${row}`, shrinkTo: 5 },
    ];
    const lines = table(rows, columns, 30).split("\n");
    expect(lines).toHaveLength(rows.length + 1);
    expect(lines.filter((line) => stringWidth(line) > 30 || /\p{Cc}/u.test(line))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

it("splits a shown command back into the same arguments", () => {
  const property = fc.property(fc.array(fc.string()), (words) => {
    expect(splitWords("--executable-args", commandLine(words))).toEqual(words);
  });
  fc.assert(property, { seed: 1 });
});
