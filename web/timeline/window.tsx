import type { VNode } from "preact";
import { DAY, HOUR, MINUTE, parseDuration, SECOND } from "../../shared/contract/units.ts";
import { MOST_SPANS, type Span, type Usage } from "../api/usage.ts";
import { number } from "../format.ts";

/** The milliseconds of a `window` in the address, if it is a usable one. */
export function windowOf(text: string): number | undefined {
  const window = (parseDuration(text) ?? 0) * SECOND;
  return window >= 10 * SECOND && window <= 365 * DAY ? window : undefined;
}

const FITS = [...[1, 2, 5, 15, 30].map((count) => count * MINUTE), ...[1, 2, 3, 6, 12].map((count) => count * HOUR)];

/** The shortest round window, up to a day, that shows all of these spans, which come earliest first. */
export function fittingWindow([first]: Span[], now: number): number {
  return first ? (FITS.find((window) => window >= now - first.from) ?? DAY) : HOUR;
}

/** Says so while the figures are of only a part of the window. */
export function Coverage({ usage }: { usage: Usage | undefined }): VNode | null {
  if (usage?.complete)
    return <span class="badge tone-warn">Stopped at {number(MOST_SPANS)} attempts: choose a shorter window</span>;
  return usage && !usage.loaded ? <span class="badge tone-busy">Still reading the history</span> : null;
}
