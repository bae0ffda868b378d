import type { LogChunk } from "../../client/index.ts";
import { COLOURS, harmless, splitLines } from "../../shared/rules/log-text.ts";

const NO_TIME = "-".padEnd("2000-01-01T00:00:00Z".length);

/**
 * Turns the chunks of one log into what is printed, which is the same however they were cut. A terminal gets the
 * log's colours and progress bars, and nothing else that drives one. A pipe gets everything.
 */
export class TerminalLog {
  /** The start of a sequence that the next chunk will finish. */
  private pending = "";
  private coloured = false;
  private midLine = false;
  /** What the present line starts with. */
  private stamp = "";
  private afterReturn = false;

  constructor(private readonly isTerminal = true) {}

  filter(text: string, times?: LogChunk["times"]): string {
    const stamped = times ? this.stamped(text, times) : text;
    const shown = this.isTerminal ? this.tamed(stamped) : stamped;
    const visible = this.isTerminal ? shown.replace(COLOURS, "") : shown;
    this.coloured ||= visible.length < shown.length;
    if (visible !== "") this.midLine = !visible.endsWith("\n");
    return shown;
  }

  /** What leaves the output fit for whatever follows this log. */
  finish(): string {
    return (this.coloured ? "\x1b[0m" : "") + (this.midLine ? "\n" : "");
  }

  private tamed(chunk: string): string {
    const { text, pending } = harmless(this.pending + chunk);
    this.pending = pending;
    return text;
  }

  private stamped(text: string, times: (string | null)[]): string {
    const lines = splitLines(text);
    // The first may go on from the chunk before, and then has no time of its own.
    const continued = lines.length - times.length;
    const stampedLines = lines.map((line, index) => {
      if (index < continued) return this.redrawn(line);
      const time = times[index - continued];
      this.stamp = `${time ? time.replace(/\.\d+/, "") : NO_TIME} `;
      return this.stamp + this.redrawn(line);
    });
    return stampedLines.join("");
  }

  /** On a terminal a progress bar would draw over its line's time, so each draft gets it again. */
  private redrawn(line: string): string {
    if (!this.isTerminal) return line;
    const start = this.afterReturn && /^[^\r\n]/.test(line) ? this.stamp : "";
    this.afterReturn = line.endsWith("\r");
    return start + line.replace(/\r(?=[^\r\n])/g, `\r${this.stamp}`);
  }
}
