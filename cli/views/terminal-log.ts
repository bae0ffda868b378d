// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job

const COLOUR = /^\x1b\[[\d;:]{0,64}m$/;
/** A control sequence, a control string, any other escape, or a control character other than tab, LF and CR. */
const CONTROL =
  /\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|\x1b[ -/]{0,4}[0-~]|[^\P{Cc}\t\n\r]/gu;
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}|\][^\x07\x1b\n]{0,2048}\x1b?)?$/;

/** Lets a job's log keep its colours and progress bars on a terminal, and nothing else that drives one. */
export class TerminalLog {
  /** The start of a sequence that the next chunk will finish. */
  private pending = "";
  private coloured = false;
  private midLine = false;

  filter(chunk: string): string {
    const text = this.pending + chunk;
    this.pending = UNFINISHED.exec(text)?.[0] ?? "";
    const shown = text.slice(0, text.length - this.pending.length).replace(CONTROL, (control) => {
      if (!COLOUR.test(control)) return "";
      this.coloured = true;
      return control;
    });
    if (shown !== "") this.midLine = !shown.endsWith("\n");
    return shown;
  }

  /** What leaves the terminal fit for the next line. */
  finish(): string {
    const ending = (this.coloured ? "\x1b[0m" : "") + (this.midLine ? "\n" : "");
    this.pending = "";
    this.coloured = this.midLine = false;
    return ending;
  }
}
