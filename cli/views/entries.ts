import type { EntryView, RunView, SetView } from "../../shared/contract/api/views.ts";
import type { Party } from "../../shared/contract/schema/spec.ts";
import { isActive, isEnded, STATUSES, type Status } from "../../shared/contract/schema/status.ts";
import { formatDuration, SECOND } from "../../shared/contract/units.ts";
import { currentSpec } from "../../shared/rules/runs/shown.ts";
import type { Colour } from "../output.ts";
import { type Column, table } from "../table.ts";
import { commandLine } from "../text.ts";
import { interruptionText } from "./attempt.ts";
import { peersOf, silencesOf } from "./remote.ts";
import { bestText, resultsText, statusText } from "./reported.ts";

export function statusColour(status: Status): Colour | undefined {
  if (status === "succeeded") return "green";
  if (status === "skipped" || status === "cancelled") return "dim";
  if (isEnded(status)) return "red";
  if (isActive(status)) return "cyan";
  return status === "held" ? "yellow" : undefined;
}

/** The time between two instants, or since the first. */
export function elapsed(from: string | null, to: string | null): string | undefined {
  if (from === null) return undefined;
  return formatDuration(Math.max(0, (to === null ? Date.now() : Date.parse(to)) - Date.parse(from)) / SECOND);
}

/** Slot ids or card indexes, with runs of three or more as ranges: `0-3,6`. */
export function slotList(slots: number[]): string {
  const ranges: number[][] = [];
  for (const slot of slots.toSorted((a, b) => a - b)) {
    if (ranges.at(-1)?.at(-1) === slot - 1) ranges.at(-1)?.push(slot);
    else ranges.push([slot]);
  }
  return ranges.map((range) => (range.length > 2 ? `${range[0]}-${range.at(-1)}` : range.join())).join();
}

export function pairs(map: Record<string, unknown> = {}): string {
  return Object.entries(map)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
}

export function whatRuns({ command, shell }: Pick<Party, "command" | "shell">): string | undefined {
  return command ? commandLine(command) : shell;
}

const TROUBLE_FIRST: Status[] = ["failed", "timed-out", "running"];

/** `2 failed, 4 running, 30 queued`: what matters most comes first, in case the line is cut. */
export function countsText({ counts, pruned = 0 }: { counts: SetView["counts"]; pruned?: number }): string {
  const all = { ...counts, skipped: (counts.skipped ?? 0) - pruned, pruned };
  return [...new Set([...TROUBLE_FIRST, ...STATUSES, "pruned" as const])]
    .filter((status) => all[status])
    .map((status) => `${all[status]?.toLocaleString("en-US")} ${status}`)
    .join(", ");
}

/** Its counts, with a sweep's best run before them. */
function setDetail(set: SetView): string {
  const best = bestText(set);
  return `${best ? `best ${best}; ` : ""}${countsText(set)}`;
}

function runDetail(run: RunView): string | undefined {
  const attempt = run.attempts.length > 1 ? `attempt ${run.attempts.length}` : "";
  const last = isEnded(run.status) ? undefined : run.attempts.at(-1);
  const spec = currentSpec(run);
  const silences = silencesOf(last, (since) => `for ${elapsed(since, null)}`);
  // The reason for pruning has the result in it.
  const results = run.pruned ? undefined : resultsText(run);
  const detail = [silences, pairs(spec.params), results, attempt, run.reason ?? (last && interruptionText(last))]
    .filter(Boolean)
    .join("; ");
  const command = whatRuns(spec);
  return detail || (command === run.name ? undefined : command);
}

function timeTaken(entry: EntryView): string | undefined {
  if (entry.kind !== "run") return elapsed(entry.createdAt, entry.endedAt);
  const attempt = entry.attempts.at(-1);
  return attempt && elapsed(attempt.startedAt, attempt.endedAt);
}

function held(entry: EntryView, what: "slots" | "cards"): string | undefined {
  return entry.kind === "run" && isActive(entry.status) ? slotList(entry.attempts.at(-1)?.[what] ?? []) : undefined;
}

function whereItIs(entry: EntryView): string | undefined {
  if (entry.kind !== "run") return undefined;
  const hasPlace = isActive(entry.status) || isEnded(entry.status);
  return (hasPlace && peersOf(entry.attempts.at(-1))) || currentSpec(entry).at;
}

export const entryColumns = {
  id: { title: "id", cell: ({ id }) => id },
  status: { title: "status", cell: statusText, colour: ({ status }) => statusColour(status) },
  name: { title: "name", cell: ({ name }) => name, shrinkTo: 10 },
  user: { title: "user", cell: ({ user }) => user, shrinkTo: 8 },
  group: { title: "group", cell: ({ group }) => group, shrinkTo: 8 },
  at: { title: "at", cell: whereItIs, shrinkTo: 8 },
  slot: { title: "slot", cell: (entry) => held(entry, "slots"), shrinkTo: 5 },
  gpu: { title: "gpu", cell: (entry) => held(entry, "cards"), shrinkTo: 5 },
  time: { title: "time", cell: timeTaken },
  detail: {
    title: "detail",
    cell: (entry) => (entry.kind === "run" ? runDetail(entry) : setDetail(entry)),
    shrinkTo: 12,
  },
} satisfies Record<string, Column<EntryView>>;

/** Runs, sweeps and pipelines, one a line. */
export function entryTable(entries: EntryView[], without: (keyof typeof entryColumns)[] = []): string {
  const hidden: string[] = entries.every(({ group }) => group === "default") ? [...without, "group"] : without;
  const columns = Object.entries(entryColumns).filter(([name]) => !hidden.includes(name));
  return table(
    entries,
    columns.map(([, column]) => column),
  );
}

/** Oldest submission first. The sort is stable, so the runs of one submission keep their order. */
export function oldestFirst<T extends { id: string }>(entries: T[]): T[] {
  return entries.toSorted((a, b) => Number.parseInt(a.id, 10) - Number.parseInt(b.id, 10));
}
