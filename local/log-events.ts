import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { quote } from "../shared/contract/errors.ts";
import type { LogsService } from "../shared/ports/services.ts";
import { codeOf, serviceError } from "./service-error.ts";

/** Also the longest event: a longer line comes in pieces, as it does from CloudWatch. */
const PAGE_BYTES = 256 * 1024;
const PAGE_EVENTS = 10_000;
const NEWLINE = 0x0a;
const RETURN = 0x0d;

/** One event: its bytes, and where the next begins. */
interface Line {
  start: number;
  end: number;
  next: number;
}

/** GetLogEvents over files. A token is a direction and a byte offset. Every event has the time of the last write. */
export function createLogs(locate: (stream: string) => { file: string; ended: boolean } | undefined): LogsService {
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
        const { size, mtimeMs } = fstatSync(descriptor);
        const forward = direction ? direction === "f" : startFromHead === true;
        const anchor = Math.min(Number(offset ?? (forward ? 0 : size)), size);
        const from = forward ? anchor : Math.max(0, anchor - PAGE_BYTES);
        const buffer = Buffer.allocUnsafe(forward ? Math.min(PAGE_BYTES, size - from) : anchor - from);
        const bytes = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, from));
        const complete = from + bytes.length === size ? stream.ended : !forward;
        const first = forward || from === 0 ? 0 : firstBoundary(bytes);
        const all = linesIn(bytes, first, complete);
        const most = Math.min(limit, PAGE_EVENTS);
        const lines = forward
          ? all.slice(0, most)
          : [...all, ...unfinished(bytes, all.at(-1)?.next ?? first)].slice(-most);
        const timestamp = Math.floor(mtimeMs);
        return {
          events: lines.map(({ start, end }) => ({ timestamp, message: bytes.toString("utf8", start, end) })),
          nextForwardToken: `f/${from + (lines.at(-1)?.next ?? 0)}`,
          nextBackwardToken: `b/${from + (lines[0]?.start ?? 0)}`,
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

/** `complete` says that nothing will be added to the last line. */
function linesIn(bytes: Buffer, from: number, complete: boolean): Line[] {
  const lines: Line[] = [];
  let start = from;
  for (let end = bytes.indexOf(NEWLINE, start); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
    lines.push({ start, end, next: end + 1 });
    start = end + 1;
  }
  if (start === bytes.length) return lines;
  if (complete) return [...lines, { start, end: bytes.length, next: bytes.length }];
  // The rest of a line that the page cut off comes with the next page.
  if (bytes.length === PAGE_BYTES && lines.length > 0) return lines;
  // A progress bar may redraw for hours without a newline. A return at the very end may be half of a CRLF.
  const redraw = bytes.subarray(0, -1).lastIndexOf(RETURN);
  if (redraw > start) return [...lines, { start, end: redraw, next: redraw + 1 }];
  if (bytes.length < PAGE_BYTES) return lines;
  let end = bytes.length - 1;
  while (end > bytes.length - 4 && continuesCharacter(bytes[end])) end--;
  return [{ start, end, next: end }];
}

/** Shows a read from the end that the job is still printing. A forward read goes on from its start, to get it whole. */
function unfinished(bytes: Buffer, start: number): Line[] {
  return start < bytes.length ? [{ start, end: bytes.length, next: start }] : [];
}

/** Where the first whole line starts, or failing that the first whole character. */
function firstBoundary(bytes: Buffer): number {
  let start = bytes.subarray(0, -1).indexOf(NEWLINE) + 1;
  if (start === 0) while (start < 3 && continuesCharacter(bytes[start])) start++;
  return start;
}

function continuesCharacter(byte = 0): boolean {
  return (byte & 0xc0) === 0x80;
}
