import { appendFileSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { LogTimes, timesAt } from "../../local/batch/log-times.ts";
import { temporaryFolder } from "../support/jobs.ts";

const START = Date.parse("2026-03-01T12:00:00Z");

/** A log that is watched, on a clock that the test moves. */
function watched() {
  vi.useFakeTimers({ now: START, toFake: ["Date", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const log = { file: join(temporaryFolder(), "0.log"), ended: false };
  writeFileSync(log.file, "");
  const start = (isNew: boolean) => {
    const times = new LogTimes(() => log);
    times.watch("s", isNew);
    return times;
  };
  /** Writes a line after so many milliseconds, and gives its offset. */
  const write = (after: number) => {
    vi.advanceTimersByTime(after);
    const { size } = statSync(log.file);
    appendFileSync(log.file, "line\n");
    utimesSync(log.file, Date.now() / 1000, Date.now() / 1000);
    return size;
  };
  const since = (offsets: number[]) => timesAt(log.file, offsets).map((time) => time && time - START);
  return { log, start, write, since, times: start(true) };
}

it("times each line, however long the silence before it, and rests when the job has ended", () => {
  const { log, write, since } = watched();
  const offsets = [write(125), write(60_000), ...Array.from({ length: 40 }, () => write(500))];
  log.ended = true;
  vi.advanceTimersByTime(250);
  expect(since(offsets)).toEqual([125, ...Array.from({ length: 41 }, (_, line) => 60_125 + line * 500)]);
  expect(since([offsets[20] + 2])).toEqual([69_625]);
  expect(vi.getTimerCount()).toBe(0);
});

it("has no time for what was written while the scheduler was down or suspended", () => {
  const { times, start, write, since } = watched();
  const offsets = [write(125)];
  times.close();
  offsets.push(write(5_000));
  start(false);
  offsets.push(write(1_000));
  vi.advanceTimersByTime(250);
  // The clock moves, and no timer rings.
  vi.setSystemTime(START + 10_000);
  offsets.push(write(0), write(1_000));
  vi.advanceTimersByTime(250);
  expect(since(offsets)).toEqual([125, undefined, 6_125, undefined, 11_000]);
});

it("is not misled by a torn mark, or by a log that was emptied", () => {
  const { log, write, since } = watched();
  const offsets = [write(125), write(1_000)];
  appendFileSync(`${log.file}.times`, "torn");
  offsets.push(write(1_000));
  vi.advanceTimersByTime(250);
  expect(since(offsets)).toEqual([125, 1_125, 2_125]);
  truncateSync(log.file);
  const anew = write(1_000);
  vi.advanceTimersByTime(250);
  expect(since([anew])).toEqual([3_375]);
});
