// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job

export const COLOURS = /\x1b\[[\d;:]{0,64}m/g;

/** A colour, which is captured; or a control sequence or string, any other escape, or a control but tab, LF and CR. */
const CONTROL =
  /(\x1b\[[\d;:]{0,64}m)|\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|\x1b[ -/]{0,4}[0-~]|[^\P{Cc}\t\n\r]/gu;
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[\]PX^_][^\x07\x1b\n]{0,2048}\x1b?|[ -/]{0,4})$/u;

/**
 * A job's output with its colours and progress bars, and nothing else that drives a terminal. `pending` is the start
 * of a sequence that later output may finish.
 */
export function harmless(output: string): { text: string; pending: string } {
  const pending = UNFINISHED.exec(output)?.[0] ?? "";
  return { text: output.slice(0, output.length - pending.length).replace(CONTROL, "$1"), pending };
}

/** The lines of a text, each with its newline. The last may have none yet. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Splits a line, without its newline, around what a progress bar drew last. */
export function lastDraft(line: string): { before: string; draft: string; after: string } {
  const drafts = line.split("\r");
  const last = Math.max(
    0,
    drafts.findLastIndex((draft) => draft.replace(COLOURS, "") !== ""),
  );
  return { before: drafts.slice(0, last).join(""), draft: drafts[last] ?? "", after: drafts.slice(last + 1).join("") };
}
