import type { AttemptView, EntryView, JobView, RunView } from "../../shared/contract/api/views.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { counted, formatDuration } from "../../shared/contract/units.ts";
import { MOST_MALFORMED_COUNTED } from "../../shared/rules/results/reported.ts";
import type { Value } from "../../shared/rules/results/value.ts";
import {
  currentAttempt,
  gitText,
  nextSpec,
  notRecordedText,
  partyResourcesText,
  resourcesText,
} from "../../shared/rules/runs/shown.ts";
import { type Column, details, table } from "../table.ts";
import { interruptionOf } from "./attempt.ts";
import { elapsed, pairs, slotList, statusColour, whatRuns } from "./entries.ts";
import { placesOf, silencesOf } from "./remote.ts";
import { statusText } from "./reported.ts";

type Details = Parameters<typeof details>[0];

/** In the reader's time zone, to the second. */
export function localTime(instant: string | null): string | undefined {
  if (instant === null) return undefined;
  const time = new Date(instant);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** What a run, a sweep and a pipeline all have. */
export function commonDetails(entry: EntryView, git = entry.git): Details {
  const by = entry.submittedBy ? ` by ${entry.submittedBy}` : "";
  return [
    [entry.kind, entry.id, "bold"],
    ["name", entry.name],
    ["status", statusText(entry), statusColour(entry.status)],
    ["reason", entry.reason],
    ["user", entry.user],
    ["group", entry.group],
    ["task", entry.taskId],
    ["schedule", entry.schedule && `${entry.schedule}, for ${localTime(entry.scheduledTime)}`],
    ["after", entry.after.join(", ")],
    ["submitted", localTime(entry.createdAt) + by],
    ["git", gitText(git)],
    ["ended", localTime(entry.endedAt)],
  ];
}

/** What says that the spec which is shown is not the whole story. */
function recordDetails(run: RunView, attempt: AttemptView | undefined): Details {
  // A 0.1 deployment's answer has no `edited`, and no attempt's `spec`.
  const edited = (attempt === run.attempts.at(-1) && run.edited) || [];
  const isNewCommand = attempt && edited.some((field) => field === "command" || field === "shell");
  return [
    ["note", attempt && !attempt.spec ? `${notRecordedText(attempt.number)} This is the run's spec now.` : undefined],
    ["edited since", edited.join(", "), "yellow"],
    ["a rerun runs", isNewCommand ? whatRuns(nextSpec(run)) : undefined],
  ];
}

function specDetails({ seed, output, outputDir }: RunView, spec: Spec): Details {
  return [
    [spec.command ? "command" : "shell", whatRuns(spec)],
    ...Object.entries(spec.parties ?? {}).flatMap(
      ([name, party]): Details =>
        party.at
          ? [
              [`party ${name}`, `task ${party.task} at ${party.at}`],
              ["  params", pairs(party.params)],
            ]
          : [
              [`party ${name}`, whatRuns(party) ?? whatRuns(spec)],
              ["  needs", partyResourcesText(party)],
            ],
    ),
    ["when", spec.when],
    ["always", spec.always ? "yes" : undefined],
    ["at", spec.at],
    ["setup", spec.setup],
    ["mounts", spec.mounts?.join(", ")],
    ["folder", spec.cwd ?? spec.caller?.cwd],
    ["image", spec.image],
    ["project", spec.project],
    ["tags", spec.tags?.join(", ")],
    ["params", pairs(spec.params)],
    ["index", spec.index],
    ["seed", seed],
    ["variables", Object.keys({ ...spec.env, ...spec.secrets }).join(" ")],
    ["resources", resourcesText(spec)],
    ["limits", pairs(spec.limits)],
    ["priority", spec.priority || undefined],
    ["preemptible", spec.preemptible ? "yes" : undefined],
    ["timeout", spec.timeout && formatDuration(spec.timeout)],
    ["stall timeout", spec.stallTimeout && formatDuration(spec.stallTimeout)],
    ["grace", spec.grace === undefined ? undefined : formatDuration(spec.grace)],
    ["retries", spec.retries || undefined],
    ["output", output],
    ["output folder", outputDir === output ? undefined : outputDir],
  ];
}

/** An older deployment's answer has none of these fields. */
function reportDetails({ step, malformedReports, reportNotices = [] }: RunView): Details {
  const more = malformedReports >= MOST_MALFORMED_COUNTED ? " or more" : "";
  return [
    ["step", step],
    ["malformed", malformedReports ? counted(malformedReports, "report") + more : undefined, "yellow"],
    ...reportNotices.map((notice): Details[number] => ["notice", notice, "yellow"]),
  ];
}

function valueTable(title: string, values: Record<string, Value> = {}): string {
  return table(Object.entries(values), [
    { title, cell: ([name]) => name },
    { title: "value", cell: ([, value]) => String(value) },
  ]);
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
  { title: "at", cell: (row) => placesOf(isJob(row) ? [row] : row.jobs), shrinkTo: 12 },
  { title: "slot", cell: ({ slots }) => slotList(slots) },
  // A 0.1 deployment's answer has neither list.
  { title: "gpu", cell: (row) => slotList((isJob(row) ? row.gpus : row.cards) ?? []) },
  { title: "started", cell: ({ startedAt }) => localTime(startedAt) },
  { title: "time", cell: ({ startedAt, endedAt }) => elapsed(startedAt, endedAt) },
  { title: "reason", cell: ({ reason }) => reason, shrinkTo: 12 },
];

/** A run with the spec of the attempt that has this number, or else with the one that goes with its status. */
export function describeRun(run: RunView, number?: number): string {
  const attempt = number === undefined ? currentAttempt(run) : run.attempts.find((each) => each.number === number);
  const spec = attempt?.spec ?? nextSpec(run);
  const jobs = (attempt ?? run.attempts.at(-1))?.jobs ?? [];
  const ranOther = run.attempts.some((each) => each.spec && whatRuns(each.spec) !== whatRuns(spec));
  const attempts = table(run.attempts, [
    { title: "attempt", cell: ({ number, spot }) => (spot ? `${number} spot` : number) },
    ...OUTCOME_COLUMNS,
    { title: "ran", cell: (each) => (ranOther && each.spec ? whatRuns(each.spec) : undefined), shrinkTo: 12 },
  ]);
  const workers = table(jobs.length > 1 ? jobs : [], [
    { title: "party", cell: ({ party }) => party },
    { title: "rank", cell: ({ rank }) => rank },
    ...OUTCOME_COLUMNS,
  ]);
  const summary = details([
    ...commonDetails(run, attempt?.git),
    ["peer", silencesOf(run.attempts.at(-1), (since) => `since ${localTime(since)}`), "yellow"],
    ["spec of", number === undefined ? undefined : `attempt ${number}`, "bold"],
    ...specDetails(run, spec),
    ...recordDetails(run, attempt),
    ...reportDetails(run),
  ]);
  const values = [valueTable("taken from", run.inputs), valueTable("result", run.results)];
  return [summary, ...values, attempts, workers].filter(Boolean).join("\n\n");
}
