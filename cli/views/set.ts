import type { EntryView, SetDetail } from "../../shared/contract/api/views.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { ladderOf } from "../../shared/rules/results/rungs.ts";
import { details, table } from "../table.ts";
import { countsText, entryColumns, entryTable, whatRuns } from "./entries.ts";
import { drawGraph } from "./graph.ts";
import { bestText } from "./reported.ts";
import { commonDetails, localTime } from "./run.ts";

/** A pipeline with its steps, or a sweep with the `shown` ones of its runs. */
export function describeSet(set: SetDetail, shown: EntryView[]): string {
  const isPipeline = set.kind === "pipeline";
  const [first] = set.runs ?? [];
  const isEdited = first?.edited?.some((field) => field === "command" || field === "shell");
  const summary = details([
    ...commonDetails(set),
    [isPipeline ? "steps" : "runs", countsText(set)],
    ["needs", set.minSucceeded && `${set.minSucceeded.toLocaleString("en-US")} to succeed`],
    ["goal", set.goal],
    [isEnded(set.status) ? "best" : "best so far", bestText(set), "green"],
    ["pruning", isPipeline ? undefined : pruningText(first?.spec ?? {})],
    ["seed base", set.seedBase],
    [isEdited ? "a rerun runs" : "command", isPipeline ? undefined : whatRuns(first?.spec ?? {})],
  ]);
  return `${summary}\n\n${isPipeline ? stepTable(set.id, set.steps ?? []) : sweepTable(set, shown)}`.trimEnd();
}

function pruningText(spec: Spec): string | undefined {
  const ladder = ladderOf(spec);
  if (!ladder) return undefined;
  const rungs = [0, 1, 2].map((rung) => ladder.first * ladder.factor ** rung);
  return `1 in ${ladder.factor} goes on, at the steps ${rungs.join(", ")}, …`;
}

function sweepTable({ id, total }: SetDetail, shown: EntryView[]): string {
  const rest = total - shown.length;
  const more = rest > 0 ? `\n… and ${rest.toLocaleString("en-US")} more: slotwise status ${id} --all` : "";
  return entryTable(shown, ["name", "user", "group"]) + more;
}

function stepTable(pipeline: string, steps: EntryView[]): string {
  const stepName = (id: string) => (id.startsWith(`${pipeline}.`) ? id.slice(pipeline.length + 1) : id);
  const graph = drawGraph(steps);
  const labels = new Map(steps.map(({ id }, row) => [id, graph?.[row] ?? ""]));
  const width = Math.max(0, ...(graph ?? []).map((row) => row.length + 1));
  const { status, time, detail } = entryColumns;
  return table<EntryView>(steps, [
    { title: "step", cell: ({ id }) => labels.get(id)?.padEnd(width) + stepName(id) },
    status,
    { title: "started", cell: (step) => (step.kind === "run" ? localTime(step.startedAt)?.slice(11) : undefined) },
    time,
    { title: "after", cell: ({ after }) => after.map(stepName).join(", "), shrinkTo: 10 },
    detail,
  ]);
}
