import type { UseQueryResult } from "@tanstack/preact-query";
import type { SpanView } from "../../shared/api/usage-routes.ts";
import { HOUR, SECOND } from "../../shared/units.ts";
import { call } from "./call.ts";
import { useFeed } from "./queries.ts";

/** Times are milliseconds. A span that is open ends now. */
export interface Span extends Pick<SpanView, "id" | "name" | "attempt" | "group" | "slots" | "gpus" | "status"> {
  from: number;
  started?: number;
  to?: number;
}

export interface Usage {
  spans: Span[];
  now: number;
  cursor: string;
  more: boolean;
  /** Whether the whole window has been read. */
  loaded: boolean;
  /** It has stopped, because the window holds more than the page keeps. */
  complete: boolean;
}

export const MOST_SPANS = 200_000;

export function keyOf({ id, attempt }: Span): string {
  return `${id}#${attempt}`;
}

function spanOf({ grantedAt, startedAt, endedAt, ...rest }: SpanView): Span {
  const time = (instant: string | null) => (instant === null ? undefined : Date.parse(instant));
  return { ...rest, from: Date.parse(grantedAt), started: time(startedAt), to: time(endedAt) };
}

/** The attempts that held slots in the last `window` milliseconds, earliest first. */
export function useUsage(window: number): UseQueryResult<Usage> {
  return useFeed<Usage>(["usage", window], async (usage) => {
    const page = await call("getUsage", { query: { window: window / SECOND, cursor: usage?.cursor } });
    const now = Date.parse(page.now);
    const news = new Map(page.spans.map(spanOf).map((span) => [keyOf(span), span]));
    const kept = usage?.spans.filter((span) => (span.to ?? now) >= now - window && !news.has(keyOf(span))) ?? [];
    const spans = [...kept, ...news.values()].sort((a, b) => a.from - b.from);
    const complete = spans.length >= MOST_SPANS;
    return { spans, now, cursor: page.cursor, more: page.more, loaded: usage?.loaded || !page.more, complete };
  });
}

export interface Totals {
  /** From the jobs' start, so without the wait for a host. */
  gpuHours: number;
  /** The part of those in attempts that failed, timed out or were cancelled. */
  lostGpuHours: number;
  slotHours: number;
  attempts: number;
}

export function totalsOf(spans: Span[], from: number, now: number): Totals {
  const totals = { gpuHours: 0, lostGpuHours: 0, slotHours: 0, attempts: 0 };
  for (const span of spans) {
    const { to = now, started = to } = span;
    if (to < from) continue;
    const hoursSince = (start: number) => Math.max(0, to - Math.max(start, from)) / HOUR;
    const gpuHours = span.gpus * hoursSince(started);
    totals.gpuHours += gpuHours;
    if (["failed", "timed-out", "cancelled"].includes(span.status)) totals.lostGpuHours += gpuHours;
    totals.slotHours += span.slots.length * hoursSince(span.from);
    totals.attempts++;
  }
  return totals;
}
