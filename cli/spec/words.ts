import { Refusal } from "../../shared/contract/errors.ts";

const PART = /(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)|(.)/gs;

/** Splits text into arguments by a shell's quoting rules, and expands nothing. */
export function splitWords(label: string, text: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [, space, single, double, escaped, bare, stray] of `${text} `.matchAll(PART)) {
    if (stray) throw new Refusal(`${label}: a quote is not closed`);
    if (!space) word = (word ?? "") + (single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? bare);
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return word === undefined ? words : [...words, word];
}
