import { closeSync, constants, fstatSync, openSync, readSync, rmSync, type Stats, statSync, writeSync } from "node:fs";

const LOOK_MILLISECONDS = 250;
/** Bytes get a time only if it is surely no further than this after the moment that they were written. */
const PRECISION_MILLISECONDS = 1_000;

const FIELD_BYTES = 6;
const MARK_BYTES = 3 * FIELD_BYTES;

/** The bytes of a log from `from` up to `to` had been written by `at`. */
interface Mark {
  from: number;
  to: number;
  at: number;
}

export interface LogFile {
  file: string;
  /** It cannot grow any more. */
  ended: boolean;
}

/**
 * Learns when output arrives by looking at the sizes of live logs, and keeps that in a file of marks beside each. So a
 * job's output need not pass through the scheduler, and neither its start nor its end waits for any of this.
 */
export class LogTimes {
  private readonly looks = new Map<string, { at: number; size: number }>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly locate: (stream: string) => LogFile | undefined) {}

  /** Of a log that is not new, nobody saw when its bytes so far were written. */
  watch(stream: string, isNew: boolean): void {
    this.looks.set(stream, { at: isNew ? Date.now() : -Infinity, size: 0 });
    this.timer ??= setInterval(() => this.lookAtAll(), LOOK_MILLISECONDS).unref();
  }

  /** Takes in a look at a log. A reader shares its own, so that all that it reads has its time already. */
  saw(stream: string, file: string, { size, mtimeMs }: Pick<Stats, "size" | "mtimeMs">): void {
    const last = this.looks.get(stream);
    if (!last) return;
    this.looks.set(stream, { at: Date.now(), size });
    // A file's clock is coarser than ours.
    const at = Math.max(Math.floor(mtimeMs), last.at);
    try {
      // Somebody emptied the log, so its marks are of other bytes.
      if (size < last.size) rmSync(marksFile(file), { force: true });
      if (size > last.size && at - last.at <= PRECISION_MILLISECONDS) addMark(file, { from: last.size, to: size, at });
    } catch {
      // As on a full disk. These bytes then have no time.
    }
  }

  close(): void {
    this.lookAtAll();
    this.looks.clear();
    this.rest();
  }

  private lookAtAll(): void {
    for (const stream of this.looks.keys()) {
      const log = this.locate(stream);
      const stats = log && statsOf(log.file);
      if (stats) this.saw(stream, log.file, stats);
      if (log?.ended) this.looks.delete(stream);
    }
    if (this.looks.size === 0) this.rest();
  }

  private rest(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}

/** When the bytes at these ascending offsets of a log were written, where that is known. */
export function timesAt(file: string, offsets: number[]): (number | undefined)[] {
  const marks = offsets.length > 0 ? readMarks(file, offsets[0] ?? 0, offsets.at(-1) ?? 0) : [];
  let next = 0;
  return offsets.map((offset) => {
    while ((marks[next]?.to ?? Infinity) <= offset) next++;
    const mark = marks[next];
    return mark && mark.from <= offset ? mark.at : undefined;
  });
}

function marksFile(file: string): string {
  return `${file}.times`;
}

function statsOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

function countMarks(descriptor: number): number {
  return Math.floor(fstatSync(descriptor).size / MARK_BYTES);
}

/** It writes over a torn mark, which would otherwise shift all that follow. */
function addMark(file: string, { from, to, at }: Mark): void {
  const bytes = Buffer.alloc(MARK_BYTES);
  for (const [index, field] of [from, to, at].entries()) bytes.writeUIntBE(field, index * FIELD_BYTES, FIELD_BYTES);
  const descriptor = openSync(marksFile(file), constants.O_WRONLY | constants.O_CREAT);
  try {
    writeSync(descriptor, bytes, 0, MARK_BYTES, countMarks(descriptor) * MARK_BYTES);
  } finally {
    closeSync(descriptor);
  }
}

/** The marks that may cover the offsets from `first` to `last`, found by bisection. */
function readMarks(file: string, first: number, last: number): Mark[] {
  if (!statsOf(marksFile(file))) return [];
  const descriptor = openSync(marksFile(file), "r");
  const read = (start: number, count: number): Mark[] => {
    const bytes = Buffer.alloc(count * MARK_BYTES);
    const length = Math.floor(readSync(descriptor, bytes, 0, bytes.length, start * MARK_BYTES) / MARK_BYTES);
    const field = (mark: number, index: number) =>
      bytes.readUIntBE(mark * MARK_BYTES + index * FIELD_BYTES, FIELD_BYTES);
    return Array.from({ length }, (_, mark) => ({ from: field(mark, 0), to: field(mark, 1), at: field(mark, 2) }));
  };
  const firstPast = (offset: number, low: number): number => {
    for (let high = countMarks(descriptor); low < high; ) {
      const middle = Math.floor((low + high) / 2);
      if ((read(middle, 1)[0]?.to ?? 0) > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  try {
    const start = firstPast(first, 0);
    return read(start, firstPast(last, start) - start + 1);
  } finally {
    closeSync(descriptor);
  }
}
