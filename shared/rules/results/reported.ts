import { bounds } from "../../contract/bounds.ts";
import { hashOf } from "../hash.ts";
import type { Report } from "./report-line.ts";
import { isMetric, type Value } from "./value.ts";

/** What a run has reported. Each fact keeps its place in the log, so reports may come late, twice and in any order. */
export interface Reported {
  values: Record<string, { value: Value | null; place: string; hasSeries?: boolean }>;
  step?: { value: number; place: string };
  /** The first few malformed lines, by a hash of their places, and what was wrong with the earliest. */
  malformed?: { lines: string[]; place: string; reason: string };
  notices?: string[];
  /** The highest rung at which it has been judged. */
  rung?: number;
}

export const MOST_MALFORMED_COUNTED = 100;
const MOST_NOTICES = 5;

export function resultOf(reported: Reported | undefined, name: string): Value | undefined {
  return reported && Object.hasOwn(reported.values, name) ? (reported.values[name]?.value ?? undefined) : undefined;
}

export function resultsOf(reported: Reported | undefined): Record<string, Value> {
  const all = Object.entries(reported?.values ?? {});
  return Object.fromEntries(all.flatMap(([name, { value }]) => (value === null ? [] : [[name, value]])));
}

export function seriesNamesOf(reported: Reported | undefined): string[] {
  return Object.entries(reported?.values ?? {}).flatMap(([name, { hasSeries }]) => (hasSeries ? [name] : []));
}

/** `goalName` is kept however many names came before it. */
export function withReports(before: Reported | undefined, reports: Report[], goalName?: string): Reported {
  const reported: Reported = structuredClone(before ?? { values: {} });
  const values = new Map(Object.entries(reported.values));
  const notices = new Set(reported.notices);
  const note = (notice: string): unknown => notices.size < MOST_NOTICES && notices.add(notice);
  for (const report of reports) {
    const { place, step } = report;
    if (report.malformed) countMalformed(reported, place, report.malformed);
    for (const notice of report.notices) note(notice);
    if (step !== undefined && place > (reported.step?.place ?? "")) reported.step = { value: step, place };
    for (const [name, value] of report.values) {
      const known = values.get(name);
      if (!known && values.size >= bounds.resultNames && name !== goalName) {
        note(`a run keeps ${bounds.resultNames} names, so further ones were dropped`);
        continue;
      }
      const hasSeries = known?.hasSeries || (step !== undefined && isMetric(value)) || undefined;
      if (known && known.place >= place) known.hasSeries = hasSeries;
      else values.set(name, { value, place, hasSeries });
    }
  }
  let textBytes = 0;
  for (const kept of values.values()) {
    if (typeof kept.value !== "string" || isMetric(kept.value)) continue;
    textBytes += Buffer.byteLength(JSON.stringify(kept.value));
    if (textBytes <= bounds.resultTextsBytes) continue;
    kept.value = null;
    note(`a run keeps ${bounds.resultTextsBytes / 1024} KB of text, so further values were dropped`);
  }
  return { ...reported, values: Object.fromEntries(values), notices: notices.size > 0 ? [...notices] : undefined };
}

function countMalformed(reported: Reported, place: string, reason: string): void {
  reported.malformed ??= { lines: [], place, reason };
  const { malformed } = reported;
  if (place < malformed.place) Object.assign(malformed, { place, reason });
  if (malformed.lines.length >= MOST_MALFORMED_COUNTED) return;
  const line = hashOf(place, 10);
  if (!malformed.lines.includes(line)) malformed.lines.push(line);
}
