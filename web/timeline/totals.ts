import { HOUR } from "../../shared/contract/units.ts";
import type { Span } from "../api/usage.ts";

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
