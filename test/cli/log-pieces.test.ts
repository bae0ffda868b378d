import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { TerminalLog } from "../../cli/views/terminal-log.ts";
import { createLogs } from "../../local/log-events.ts";
import { readBackward, readForward } from "../../shared/ports/batch/logs.ts";
import { LogReader } from "../../web/run/log-reader.ts";
import { rowsOf } from "../../web/run/log-window.ts";
import { temporaryFolder } from "../support/jobs.ts";

const WORDS = ["\n", "\n", "\r", "\r", "\r\n", "ab", " ", "é", "😀", "\x1b[31m", "\x1b[1;32m", "\x1b[0m", "\x1b[2K"];
const ODD = ["\x1b", "\x1b]0;t\x07", "\x1bPq\x1b\\", "\x1b[1 q", "\x1b(B", "\b", [0xff], [0x80], [0xf0, 0x9f]];
const bytes = fc.array(fc.constantFrom(...WORDS, ...ODD), { maxLength: 60, size: "max" });
/** A job's output, in the writes that it arrives in. They are cut anywhere, also inside a character. */
const writes = fc.tuple(bytes, fc.array(fc.nat(), { maxLength: 30, size: "max" })).map(([words, cuts]) => {
  const all = Buffer.concat(words.map((word) => Buffer.from(word as string)));
  const ends = [...cuts.map((cut) => cut % (all.length + 1)).sort((a, b) => a - b), all.length];
  return ends.map((end, index) => all.subarray(ends[index - 1] ?? 0, end));
});

/** A log file behind the real stand-in and adapter. */
function growingLog(file: string) {
  const state = { file, ended: false };
  writeFileSync(file, "");
  const services: any = { settings: {}, logs: createLogs(() => state) };
  const ask = async ({ cursor, tail, before }: any) => {
    const page = await (tail
      ? readBackward(services, "s", { lines: tail, before })
      : readForward(services, "s", cursor));
    const { text, times, more, earlier = null, token = "" } = page;
    const complete = state.ended && !more;
    return {
      text,
      lines: times.length,
      times: times.map(() => null),
      more,
      earlier,
      cursor: token,
      attempt: 1,
      complete,
    };
  };
  /** Calls `look` after each write, and after the end. */
  async function play(parts: Buffer[], look: () => Promise<unknown>) {
    for (const part of parts) {
      appendFileSync(file, part);
      await look();
    }
    state.ended = true;
    await look();
  }
  return { ask, play };
}

it("prints a log that is followed in any pieces as it prints the whole, to a pipe and a terminal", async () => {
  const file = join(temporaryFolder(), "log");
  const property = fc.asyncProperty(writes, async (parts) => {
    const { ask, play } = growingLog(file);
    const pages = [];
    await play(parts, async () => pages.push(await ask({ cursor: pages.at(-1)?.cursor })));
    const whole = await ask({});
    expect(whole.text).toBe(
      Buffer.concat(parts)
        .toString()
        .replace(/(?<=[^\n])$/, "\n"),
    );
    for (const [isTerminal, timed] of [
      [false, false],
      [false, true],
      [true, false],
      [true, true],
    ]) {
      const print = (chunks) => {
        const log = new TerminalLog(isTerminal);
        return chunks.map(({ text, times }) => log.filter(text, timed ? times : undefined)).join("") + log.finish();
      };
      expect(print(pages)).toBe(print([whole]));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it("shows on the page a log that is followed in any pieces as a reload shows it", async () => {
  const file = join(temporaryFolder(), "log");
  const property = fc.asyncProperty(writes, async (parts) => {
    const { ask, play } = growingLog(file);
    const shown: any = {};
    const reader = (name: string) =>
      new LogReader(ask, (window) => {
        shown[name] = rowsOf(window).map(({ number, pieces }) => ({ number, pieces }));
      });
    const open = reader("open");
    await play(parts, () => open.poll());
    await reader("reloaded").poll();
    expect(shown.open).toEqual(shown.reloaded);
    expect(shown.open).toHaveLength((await ask({})).lines);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it("gives the same log backward, in steps of any number of lines, even where a line outgrows a page", async () => {
  const { ask, play } = growingLog(join(temporaryFolder(), "log"));
  const text = `a\n${"😀".repeat(150_000)}\nb\n\n${"é\r".repeat(100_000)}\nc\n`;
  await play([Buffer.from(text)], async () => {});
  for (const tail of [1, 2, 1_000]) {
    const pages = [await ask({ tail })];
    while (pages[0].earlier) pages.unshift(await ask({ tail, before: pages[0].earlier }));
    expect(pages.map((page) => page.text).join("") === text).toBe(true);
    expect(pages.reduce((sum, { lines }) => sum + lines, 0)).toBe(6);
  }
});
