import picocolors from "picocolors";
import { TOKEN } from "../shared/contract/token.ts";
import { invocation, type Output } from "./invocation.ts";
import { safeLines } from "./text.ts";

export { safe, safeLines } from "./text.ts";

export type Colours = ReturnType<typeof picocolors.createColors>;
export type Colour = "green" | "red" | "yellow" | "cyan" | "dim" | "bold";

/** Messages cut long values short. */
const TOKEN_OR_ITS_START = new RegExp(TOKEN.source.replace(/\{\d+\}$/, "+"), "g");

export const CLEAR_LINE = "\r\x1b[K";

/** A line of the result, on stdout. Users' text must have been through `safe` or `table`. */
export function print(text: string): void {
  invocation().stdout.write(`${text}\n`);
}

/** A line that is not the result, on stderr. No token gets through. */
export function note(text: string): void {
  invocation().stderr.write(`${text.replace(TOKEN_OR_ITS_START, "(a token)")}\n`);
}

export function warn(text: string): void {
  note(`${colours(invocation().stderr).yellow("warning:")} ${safeLines(text)}`);
}

export function wantsJson(): boolean {
  return invocation().json;
}

export function printJson(value: unknown): void {
  // JSON escapes only the low control characters; the others get escapes that mean the same.
  print(safeLines(JSON.stringify(value, null, 2)));
}

/** Prints the result: `value` under `--json`, otherwise what `describe` returns, unless that is empty. */
export function report(value: unknown, describe: () => string): void {
  if (wantsJson()) {
    printJson(value);
    return;
  }
  const text = describe();
  if (text !== "") print(text);
}

export function isTerminal(stream: Output): boolean {
  return stream.isTTY === true && invocation().env.TERM !== "dumb";
}

export function colours(stream: Output = invocation().stdout): Colours {
  return picocolors.createColors(isTerminal(stream) && !invocation().env.NO_COLOR);
}

/** The columns that a line may take. A pipe has no limit, unless `COLUMNS` gives one. */
export function lineWidth(): number {
  const { stdout, env } = invocation();
  return (stdout.isTTY && stdout.columns) || Number(env.COLUMNS) || Infinity;
}
