import { closeSync, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { quote } from "../shared/contract/errors.ts";
import type { LogEvent, LogsService } from "../shared/ports/services.ts";
import { type LogFile, timesAt } from "./batch/log-times.ts";
import { codeOf, serviceError } from "./service-error.ts";

/** A longer line comes in pieces. */
const PAGE_BYTES = 256 * 1024;
const PAGE_EVENTS = 10_000;
const NEWLINE = 0x0a;

/** A line or a part of one: where it starts in the file, and where the next does. */
interface Piece {
  start: number;
  next: number;
  event: LogEvent & { message: string };
}

interface Page {
  pieces: Piece[];
  isLast: boolean;
}

/** GetLogEvents over files. A token is a direction and a byte offset. However they are cut, events add up to the file. */
export function createLogs(
  locate: (stream: string) => (LogFile & { saw?(stats: Stats): void }) | undefined,
): Pick<LogsService, "getLogEvents"> {
  return {
    async getLogEvents({ logStreamName = "", nextToken, startFromHead, limit = PAGE_EVENTS }) {
      const [, direction, offset] = /^([fb])\/(\d{1,15})$/.exec(nextToken ?? "") ?? [];
      if (nextToken !== undefined && !direction) {
        throw serviceError("InvalidParameterException", `The specified nextToken is invalid: ${quote(nextToken)}`);
      }
      const stream = locate(logStreamName);
      const descriptor = stream && open(stream.file);
      if (!stream || descriptor === undefined) {
        throw serviceError("ResourceNotFoundException", "The specified log stream does not exist.");
      }
      try {
        const stats = fstatSync(descriptor);
        stream.saw?.(stats);
        const log = new LogBytes(descriptor, stats.size, stream.ended);
        const forward = direction ? direction === "f" : startFromHead === true;
        const anchor = Math.min(Number(offset ?? (forward ? 0 : log.length)), log.length);
        const { pieces, isLast } = (forward ? pageAfter : pageBefore)(log, anchor, Math.min(limit, PAGE_EVENTS));
        const times = timesAt(
          stream.file,
          pieces.map(({ start }) => start),
        );
        const events = pieces.map(({ event }) => event);
        for (const [index, event] of events.entries()) event.timestamp = times[index];
        return {
          events,
          nextForwardToken: `f/${pieces.at(-1)?.next ?? anchor}`,
          nextBackwardToken: `b/${pieces[0]?.start ?? anchor}`,
          isLast,
          lastWriteAt: stats.size > 0 ? Math.floor(stats.mtimeMs) : undefined,
        };
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

function open(file: string): number | undefined {
  try {
    return openSync(file, "r");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

function pageAfter(log: LogBytes, from: number, most: number): Page {
  const isFull = from + PAGE_BYTES < log.length;
  const pieces = log.pieces(from, isFull ? log.characterStart(from + PAGE_BYTES) : log.length);
  const last = pieces.at(-1)?.event;
  if (last?.unfinished) {
    // A line waits for its end, unless it outgrows a page or is a progress bar, which may redraw for hours.
    const isDue = isFull ? pieces.length === 1 : last.continued || last.message.includes("\r");
    if (!isDue) pieces.pop();
  }
  return { pieces: pieces.slice(0, most), isLast: !isFull && pieces.length <= most };
}

function pageBefore(log: LogBytes, to: number, most: number): Page {
  const all = log.pieces(log.characterStart(Math.max(0, to - PAGE_BYTES)), to);
  const pieces = all.slice(all.length > 1 && all[0]?.event.continued ? 1 : 0).slice(-most);
  return { pieces, isLast: (pieces[0]?.start ?? 0) === 0 };
}

/** A log as it is given out: without half a character while it grows, and with a last newline once it has ended. */
class LogBytes {
  readonly length: number;

  constructor(
    private readonly descriptor: number,
    private readonly size: number,
    ended: boolean,
  ) {
    const start = this.characterStart(Math.max(0, size - 1));
    const last = this.read(start, size);
    // The leading ones of a character's first byte count its bytes.
    const isHalf = Math.clz32(~((last[0] ?? 0) << 24)) > last.length;
    if (ended) this.length = size > 0 && last.at(-1) !== NEWLINE ? size + 1 : size;
    else this.length = isHalf ? start : size;
  }

  pieces(from: number, to: number): Piece[] {
    const bytes = this.read(from, to);
    const isMidLine = from > 0 && this.read(from - 1, from)[0] !== NEWLINE;
    const pieces: Piece[] = [];
    for (let start = 0, end = 0; start < bytes.length; start = end) {
      end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
      const unfinished = bytes[end - 1] !== NEWLINE;
      const message = bytes.toString("utf8", start, unfinished ? end : end - 1);
      const event = { message, timestamp: undefined, continued: start === 0 && isMidLine, unfinished };
      pieces.push({ start: from + start, next: from + end, event });
    }
    return pieces;
  }

  /** Where the character starts that the byte at `offset` is part of. */
  characterStart(offset: number): number {
    const from = Math.max(0, offset - 3);
    const index = this.read(from, offset + 1).findLastIndex((byte) => (byte & 0xc0) !== 0x80);
    return index < 0 ? offset : from + index;
  }

  /** Past the file's end lies the newline that it lacks. */
  private read(from: number, to: number): Buffer {
    const bytes = Buffer.alloc(to - from, NEWLINE);
    readSync(this.descriptor, bytes, 0, Math.max(0, Math.min(to, this.size) - from), from);
    return bytes;
  }
}
