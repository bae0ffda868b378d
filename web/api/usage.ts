import type { UseQueryResult } from "@tanstack/preact-query";
import type { SpanView } from "../../shared/contract/api/usage-routes.ts";
import type { ReservationView } from "../../shared/contract/api/views.ts";
import { SECOND } from "../../shared/contract/units.ts";
import { call } from "./call.ts";
import { useFeed } from "./queries.ts";

/** Times are milliseconds. A span that is open ends now. */
export interface Span extends Omit<SpanView, "grantedAt" | "startedAt" | "endedAt"> {
  from: number;
  started?: number;
  to?: number;
}

export interface Usage {
  spans: Span[];
  reservations: ReservationView[];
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
  return useFeed<Usage>(["usage", window], async (gathered) => {
    const page = await call("getUsage", { query: { window: window / SECOND, cursor: gathered?.cursor } });
    const usage = page.restarted ? undefined : gathered;
    const now = Date.parse(page.now);
    const news = new Map(page.spans.map(spanOf).map((span) => [keyOf(span), span]));
    const kept = usage?.spans.filter((span) => (span.to ?? now) >= now - window && !news.has(keyOf(span))) ?? [];
    const spans = [...kept, ...news.values()].sort((a, b) => a.from - b.from);
    const complete = spans.length >= MOST_SPANS;
    // A 0.1 deployment answers without reservations.
    const { reservations = [], cursor, more } = page;
    return { spans, reservations, now, cursor, more, loaded: usage?.loaded || !more, complete };
  });
}
