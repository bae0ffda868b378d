import { expect, it } from "vitest";
import { linesOf, markedPieces, patternFor } from "../../web/run/log-lines.ts";

const shown = (text: string) => linesOf(text).map((line) => line.text);
const styles = (text: string) => linesOf(text).map(({ pieces }) => pieces.map(({ style }) => style).join());

it("keeps one line for a progress bar, and every line of a log with CRLF", () => {
  expect(shown("a\r\nb\r\nc\r\n\n")).toEqual(["a", "b", "c", ""]);
  expect(shown("a\n\r1%\r100%\r\x1b[0m\n1/2\r2/2\repoch 1\n1/2\r")).toEqual(["a", "100%", "epoch 1", "1/2"]);
});

it("keeps a log's colours and drops whatever else would drive a terminal", () => {
  expect(linesOf("\x1b]0;title\x07\x1b[2K\x1b[1;31m<b>\x1b[0m \x1b[4:3mok\x07\x1b[3")[0].pieces).toEqual([
    { text: "<b>", style: "ansi-red ansi-bold" },
    { text: " ok", style: "" },
  ]);
});

it("carries a colour over lines, also from what is drawn over or cut off", () => {
  expect(styles("\x1b[31ma\nb\nc\x1b[0m\nd\n")).toEqual(["ansi-red", "ansi-red", "ansi-red", ""]);
  expect(styles("\x1b[32m1%\r2%\r\x1b[0m\nplain\n")).toEqual(["ansi-green", ""]);
  const long = `${"x".repeat(9_998)}\x1b[31mxxx\nred\n`;
  expect([shown(long)[0].slice(-3), styles(long)[1]]).toEqual(["xx…", "ansi-red"]);
});

it("marks a search's text, as text and across colours", () => {
  const pieces = markedPieces(linesOf("ab \x1b[31mA\x1b[0m.b a.b")[0], patternFor("a.b"));
  expect(pieces.map(({ text, marked }) => (marked ? `[${text}]` : text)).join("")).toBe("ab [A][.b] [a.b]");
});
