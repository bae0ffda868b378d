import Anser from "anser";
import { COLOURS, harmless, lastDraft, splitLines } from "../../shared/rules/log-text.ts";

const LONGEST_LINE = 10_000;

export interface Piece {
  text: string;
  /** The classes for its colour. */
  style: string;
}

export interface Line {
  text: string;
  pieces: Piece[];
}

/** A stretch of a log as it is shown: a progress bar as it was last drawn, and a colour for as long as it lasts. */
export function linesOf(output: string): Line[] {
  const drawn = splitLines(output).map(drawnLine);
  const lines = drawn.map((): Line => ({ text: "", pieces: [] }));
  let index = 0;
  for (const { content, fg, decorations } of Anser.ansiToJson(drawn.join("\n"), { use_classes: true })) {
    const style = [fg?.replace("bright-", ""), ...decorations.map((each) => `ansi-${each}`)].filter(Boolean).join(" ");
    for (const [part, text] of content.split("\n").entries()) {
      const line = lines[part === 0 ? index : ++index];
      if (!line || text === "") continue;
      line.text += text;
      line.pieces.push({ text, style });
    }
  }
  return lines;
}

/** What is left out of a line still sets the colour of what follows. */
function drawnLine(line: string): string {
  // Anser would show the colours that are written with colons as text.
  const readable = harmless(line.replace("\n", "")).text.replace(COLOURS, (code) => (code.includes(":") ? "" : code));
  const { before, draft, after } = lastDraft(readable);
  const kept = draft.length > LONGEST_LINE ? harmless(draft.slice(0, LONGEST_LINE)).text : draft;
  const cut = draft.slice(kept.length);
  return coloursIn(before) + kept + (cut && "…") + coloursIn(cut + after);
}

function coloursIn(text: string): string {
  return text.match(COLOURS)?.join("") ?? "";
}

/** Finds this very text, in any case. */
export function patternFor(wanted: string): RegExp {
  return new RegExp(wanted.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "giu");
}

export function matches({ text }: Line, pattern: RegExp): boolean {
  return text.search(pattern) >= 0;
}

/** A line's pieces, cut further so that each is wholly inside or outside a match. */
export function markedPieces({ text, pieces }: Line, pattern: RegExp | undefined): (Piece & { marked?: boolean })[] {
  const edges = pattern ? [...text.matchAll(pattern)].flatMap((hit) => [hit.index, hit.index + hit[0].length]) : [];
  const cut: (Piece & { marked: boolean })[] = [];
  let [at, edge] = [0, 0];
  for (const piece of pieces) {
    for (const end = at + piece.text.length; at < end; ) {
      while ((edges[edge] ?? Infinity) <= at) edge++;
      const next = Math.min(edges[edge] ?? end, end);
      cut.push({ text: text.slice(at, next), style: piece.style, marked: edge % 2 === 1 });
      at = next;
    }
  }
  return cut;
}
