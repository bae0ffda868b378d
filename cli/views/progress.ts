import type { EntryView, SetView } from "../../shared/contract/api/views.ts";
import { END_STATUSES, STATUSES } from "../../shared/contract/schema/status.ts";
import { truncate } from "../table.ts";
import { countsText } from "./entries.ts";

const BAR_WIDTH = 20;

/** One line that says how far some runs, sweeps and pipelines have come. */
export function progressLine(entries: Iterable<EntryView>, width: number): string {
  const counts: SetView["counts"] = {};
  let [total, pruned] = [0, 0];
  for (const entry of entries) {
    const own: SetView["counts"] = entry.kind === "run" ? { [entry.status]: 1 } : entry.counts;
    for (const status of STATUSES) counts[status] = (counts[status] ?? 0) + (own[status] ?? 0);
    total += entry.kind === "run" ? 1 : entry.total;
    pruned += Number(entry.pruned ?? 0);
  }
  const ended = END_STATUSES.reduce((sum, status) => sum + (counts[status] ?? 0), 0);
  const bar = "█".repeat(Math.floor((BAR_WIDTH * ended) / Math.max(total, 1))).padEnd(BAR_WIDTH, "░");
  // The last column stays free, or some terminals would start a new line.
  return truncate(`${bar} ${ended}/${total}  ${countsText({ counts, pruned })}`, width - 1);
}
