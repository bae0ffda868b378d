// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job
import Anser from "anser";

export const MOST_LINES = 5_000;
const MOST_CHARACTERS = 1_000_000;
const LONGEST_LINE = 10_000;

export interface Line {
  /** From 1, in the whole log. */
  number: number;
  text: string;
  /** It was written over, as a progress bar is. */
  redrawn: boolean;
}

/** Any escape sequence but a colour, or a control character other than tab and CR. */
const NOT_TEXT =
  /(\x1b\[[\d;]{0,64}m)|\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b[\]PX^_][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)|\x1b[ -/]{0,4}[0-~]|[^\P{Cc}\t\r]/gu;

/** Adds a page of a log, which is whole lines, and keeps only the end. */
export function appendLog(earlier: Line[], page: string): Line[] {
  const lines = [...earlier];
  for (const [index, raw] of page.split("\n").slice(0, -1).entries()) {
    const drafts = raw.replace(NOT_TEXT, "$1").replace(/\r$/, "").split("\r");
    const shown = drafts.findLast((draft) => draft !== "") ?? "";
    const redrawn = drafts.length > 1;
    // A bar that is still being drawn is cut between two pages, at a carriage return.
    const goesOn = index === 0 && redrawn && drafts[0] !== "" && lines.at(-1)?.redrawn;
    if (goesOn) lines.pop();
    const number = goesOn ? (earlier.at(-1)?.number ?? 1) : (lines.at(-1)?.number ?? 0) + 1;
    lines.push({ number, text: shown.length > LONGEST_LINE ? `${shown.slice(0, LONGEST_LINE)}…` : shown, redrawn });
  }
  let characters = 0;
  const tooOld = lines.findLastIndex(({ text }) => {
    characters += text.length;
    return characters > MOST_CHARACTERS;
  });
  return lines.slice(Math.max(tooOld + 1, lines.length - MOST_LINES));
}

/** A line's text in pieces, with the classes for their colours. A colour ends with its line. */
export function piecesOf(text: string): { text: string; style: string }[] {
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(({ content, fg, decorations }) => ({
    text: content,
    style: [fg?.replace("bright-", ""), ...decorations.map((each) => `ansi-${each}`)].filter(Boolean).join(" "),
  }));
}
