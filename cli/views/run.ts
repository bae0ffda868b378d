import type { AttemptView, EntryView, JobView, RunView } from "../../shared/contract/api/views.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { counted, formatDuration, formatSize } from "../../shared/contract/units.ts";
import { type Column, details, table } from "../table.ts";
import { interruptionOf } from "./attempt.ts";
import { elapsed, pairs, slotList, statusColour, whatRuns } from "./entries.ts";

type Details = Parameters<typeof details>[0];

/** In the reader's time zone, to the second. */
export function localTime(instant: string | null): string | undefined {
  if (instant === null) return undefined;
  const time = new Date(instant);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** What a run, a sweep and a pipeline all have. */
export function commonDetails(entry: EntryView): Details {
  const by = entry.submittedBy ? ` by ${entry.submittedBy}` : "";
  return [
    [entry.kind, entry.id, "bold"],
    ["name", entry.name],
    ["status", entry.status, statusColour(entry.status)],
    ["reason", entry.reason],
    ["group", entry.group],
    ["task", entry.taskId],
    ["schedule", entry.schedule && `${entry.schedule}, for ${localTime(entry.scheduledTime)}`],
    ["after", entry.after.join(", ")],
    ["submitted", localTime(entry.createdAt) + by],
    ["ended", localTime(entry.endedAt)],
  ];
}

function resources(spec: Spec): string {
  const size = (mebibytes: number | undefined, what: string) => mebibytes && `${formatSize(mebibytes)} ${what}`;
  return [
    spec.nodes && counted(spec.nodes, "node"),
    spec.gpus && counted(spec.gpus, "GPU"),
    spec.gpuType,
    size(spec.gpuMemory, "per GPU"),
    spec.cpus && counted(spec.cpus, "CPU"),
    size(spec.memory, "memory"),
    size(spec.disk, "disk"),
    size(spec.shm, "shm"),
    spec.slots && counted(spec.slots, "slot"),
    spec.spot && "Spot",
    spec.maxPrice !== undefined && `at most $${spec.maxPrice} an hour`,
  ]
    .filter(Boolean)
    .join(", ");
}

function specDetails({ spec, seed, output }: RunView): Details {
  return [
    [spec.command ? "command" : "shell", whatRuns(spec)],
    ...Object.entries(spec.parties ?? {}).map(([name, party]): Details[number] => [`party ${name}`, whatRuns(party)]),
    ["folder", spec.cwd ?? spec.caller?.cwd],
    ["image", spec.image],
    ["project", spec.project],
    ["tags", spec.tags?.join(", ")],
    ["params", pairs(spec.params)],
    ["seed", seed],
    ["variables", Object.keys({ ...spec.env, ...spec.secrets }).join(" ")],
    ["resources", resources(spec)],
    ["limits", pairs(spec.limits)],
    ["priority", spec.priority || undefined],
    ["preemptible", spec.preemptible ? "yes" : undefined],
    ["timeout", spec.timeout && formatDuration(spec.timeout)],
    ["stall timeout", spec.stallTimeout && formatDuration(spec.stallTimeout)],
    ["grace", spec.grace === undefined ? undefined : formatDuration(spec.grace)],
    ["retries", spec.retries || undefined],
    ["output", output],
  ];
}

const isJob = (row: AttemptView | JobView): row is JobView => "rank" in row;

function interruption(row: AttemptView | JobView): string | undefined {
  return isJob(row) || row.status !== "cancelled" ? undefined : interruptionOf(row);
}

const OUTCOME_COLUMNS: Column<AttemptView | JobView>[] = [
  {
    title: "status",
    cell: (row) => interruption(row) ?? row.status,
    colour: (row) => (interruption(row) ? "yellow" : statusColour(row.status)),
  },
  { title: "exit", cell: ({ exitCode }) => exitCode },
  { title: "slot", cell: ({ slots }) => slotList(slots) },
  // A 0.1 deployment's answer has neither list.
  { title: "gpu", cell: (row) => slotList((isJob(row) ? row.gpus : row.cards) ?? []) },
  { title: "started", cell: ({ startedAt }) => localTime(startedAt) },
  { title: "time", cell: ({ startedAt, endedAt }) => elapsed(startedAt, endedAt) },
  { title: "reason", cell: ({ reason }) => reason, shrinkTo: 12 },
];

export function describeRun(run: RunView): string {
  const jobs = run.attempts.at(-1)?.jobs ?? [];
  const attempts = table(run.attempts, [
    { title: "attempt", cell: ({ number, spot }) => (spot ? `${number} spot` : number) },
    ...OUTCOME_COLUMNS,
  ]);
  const workers = table(jobs.length > 1 ? jobs : [], [
    { title: "party", cell: ({ party }) => party },
    { title: "rank", cell: ({ rank }) => rank },
    ...OUTCOME_COLUMNS,
  ]);
  return [details([...commonDetails(run), ...specDetails(run)]), attempts, workers].filter(Boolean).join("\n\n");
}
