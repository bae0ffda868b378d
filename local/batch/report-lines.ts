import { closeSync, openSync, readSync, statSync } from "node:fs";
import { bounds } from "../../shared/contract/bounds.ts";
import { REPORT_MARKER } from "../../shared/contract/protocol.ts";
import { sortable } from "../../shared/rules/sortable.ts";
import type { LogFile } from "./log-times.ts";

/** Small enough that other jobs hardly wait for one page. */
const PAGE_BYTES = 512 * 1024;
const PAGE_LINES = 500;
/** Wider than any progress bar. */
const BYTES_BEFORE = 4 * 1024;
/** Enough to tell that a report is too long. */
const BYTES_AFTER = REPORT_MARKER.length + bounds.reportBytes + 1;
const [NEWLINE, RETURN] = [0x0a, 0x0d];

export interface MarkedLines {
  /** An id is the marker's offset, so it is the same however the log is cut into pages. */
  events: { id: string; message: string }[];
  next: number;
  /** For now. */
  isLast: boolean;
}

/** A page of the lines that have the marker of a report, from this offset on. One that is unfinished waits. */
export function markedLines({ file, ended }: LogFile, offset: number): MarkedLines {
  const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  // Somebody may have emptied the log.
  const from = offset > size ? 0 : offset;
  const to = Math.min(from + PAGE_BYTES, size - REPORT_MARKER.length + 1);
  if (to <= from) return { events: [], next: from, isLast: true };
  const base = Math.max(0, from - BYTES_BEFORE);
  const bytes = read(file, base, Math.min(size, to + BYTES_AFTER));

  const events: MarkedLines["events"] = [];
  let next = from;
  for (;;) {
    const at = bytes.indexOf(REPORT_MARKER, next - base);
    if (at < 0 || base + at >= to) return { events, next: Math.max(next, to), isLast: from + PAGE_BYTES >= size };
    if (events.length === PAGE_LINES) return { events, next: base + at, isLast: false };
    const rest = bytes.subarray(at, at + BYTES_AFTER);
    const length = rest.findIndex(isBreak);
    if (length < 0 && rest.length < BYTES_AFTER && !ended) return { events, next: base + at, isLast: true };
    const end = at + (length < 0 ? rest.length : length);
    events.push({ id: sortable(base + at, 15), message: bytes.toString("utf8", startOfDraft(bytes, at), end) });
    next = base + end;
  }
}

function isBreak(byte: number): boolean {
  return byte === NEWLINE || byte === RETURN;
}

/** Keeps the `\r` that a progress bar began with. */
function startOfDraft(bytes: Buffer, at: number): number {
  const first = Math.max(0, at - BYTES_BEFORE);
  const found = bytes.subarray(first, at).findLastIndex(isBreak);
  return first + Math.max(0, found) + (found >= 0 && bytes[first + found] === NEWLINE ? 1 : 0);
}

function read(file: string, from: number, to: number): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const bytes = Buffer.allocUnsafe(to - from);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, from));
  } finally {
    closeSync(descriptor);
  }
}
