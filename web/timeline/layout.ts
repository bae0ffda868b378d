import { isFailure } from "../../shared/contract/schema/status.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Span } from "../api/usage.ts";
import { clockTime, dayOf } from "../format.ts";

export interface Scale {
  from: number;
  now: number;
  /** Of the track, in pixels. */
  width: number;
}

/** One span, or with a `count` above 1, neighbours that are too short to draw apart. */
export interface Bar {
  span: Span;
  count: number;
  from: number;
  to: number;
}

export interface Lane {
  bars: Bar[];
  gaps: { from: number; to: number }[];
  /** The share of the window in which the slot was held. */
  held: number;
}

const NARROWEST_BAR = 5;

export function pixels({ from, now, width }: Scale, milliseconds: number): number {
  return (milliseconds / (now - from)) * width;
}

/** One slot's spans, earliest first, as a number of bars that the track's width bounds. */
export function layLane(spans: Span[], scale: Scale): Lane {
  const lane: Lane = { bars: [], gaps: [], held: 0 };
  let reached = scale.from;
  for (const span of spans) {
    const [from, to] = [Math.max(span.from, reached), Math.min(span.to ?? scale.now, scale.now)];
    if (to < from) continue;
    const last = lane.bars.at(-1);
    const joins =
      last &&
      span.to !== undefined &&
      pixels(scale, to - last.from) < 2 * NARROWEST_BAR &&
      pixels(scale, last.to - last.from) < NARROWEST_BAR;
    if (joins) {
      // A failure must not hide among successes.
      Object.assign(last, { to, count: last.count + 1, span: isFailure(last.span.status) ? last.span : span });
    } else {
      if (from > reached) lane.gaps.push({ from: reached, to: from });
      lane.bars.push({ span, count: 1, from, to });
    }
    lane.held += (to - from) / (scale.now - scale.from);
    reached = to;
  }
  if (reached < scale.now) lane.gaps.push({ from: reached, to: scale.now });
  return lane;
}

/** The spans of each slot. There is a row for each slot that the group has, and for any that it had in the window. */
export function spansBySlot(spans: Span[], parallel: number): Span[][] {
  const slots: Span[][] = Array.from({ length: Math.max(parallel, 1) }, () => []);
  for (const span of spans) {
    for (const slot of span.slots) {
      while (slots.length <= slot) slots.push([]);
      slots[slot]?.push(span);
    }
  }
  return slots;
}

/** The spans that hold no slot here, by their peers. Each goes into the first row that is free by then. */
export function spansByPeer(spans: Span[]): Map<string, Span[][]> {
  const peers = new Map<string, Span[][]>();
  for (const span of spans) {
    const peer = span.slots.length === 0 && span.peers?.join(", ");
    if (!peer) continue;
    const rows = peers.get(peer) ?? [];
    peers.set(peer, rows);
    const free = rows.find((row) => (row.at(-1)?.to ?? Infinity) <= span.from);
    if (free) free.push(span);
    else rows.push([span]);
  }
  return peers;
}

const TICK_STEPS = [
  ...[10, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7].map((count) => count * DAY),
];
const TICK_SPACING = 80;

/** Round local times within the window. */
export function ticksOf(scale: Scale): { at: number; label: string }[] {
  const step = TICK_STEPS.find((each) => pixels(scale, each) >= TICK_SPACING) ?? 14 * DAY;
  const offset = new Date(scale.now).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let at = Math.ceil((scale.from - offset) / step) * step + offset; at < scale.now; at += step) {
    ticks.push({ at, label: (at - offset) % DAY === 0 ? dayOf(at) : clockTime(at, step < MINUTE) });
  }
  return ticks;
}
