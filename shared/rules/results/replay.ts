import { REPORT_MARKER } from "../../contract/protocol.ts";
import type { Reported } from "./reported.ts";
import type { Series } from "./series.ts";

/** Far more than a usual run's series take, and within what a peer reads of an answer. */
const MOST_SERIES_CHARACTERS = 1024 * 1024;
const CHARACTERS_PER_POINT = 64;

/** Reports that give another scheduler these results and series. It can then check them as it does any job's. */
export function replayOf(reported: Reported, series: { name: string; series: Series }[]): string[] {
  const byStep = new Map<number, [string, number | string][]>();
  let characters = 0;
  for (const {
    name,
    series: { points },
  } of series) {
    characters += points.length * (name.length + CHARACTERS_PER_POINT);
    if (characters > MOST_SERIES_CHARACTERS) break;
    for (const [step, value] of points) byStep.set(step, [...(byStep.get(step) ?? []), [name, value ?? "NaN"]]);
  }
  const reports = [
    ...[...byStep].sort(([a], [b]) => a - b).map(([step, values]) => ({ ...Object.fromEntries(values), step })),
    ...Object.entries(reported.values).map(([name, { value }]) => ({ [name]: value })),
    ...(reported.step ? [{ step: reported.step.value }] : []),
  ];
  return reports.map((report) => `${REPORT_MARKER} {${Object.entries(report).map(fieldText).join(",")}}`);
}

/** Without an exponent, a huge number would be read as an id, which is text. */
function fieldText([name, value]: [string, unknown]): string {
  const isHuge = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return `${JSON.stringify(name)}:${isHuge ? value.toExponential() : JSON.stringify(value)}`;
}
