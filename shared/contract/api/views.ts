import * as z from "zod";
import { environmentEditSchema } from "../schema/environment.ts";
import { groupDefaultsSchema } from "../schema/group.ts";
import { specSchema } from "../schema/spec.ts";
import { STATUSES } from "../schema/status.ts";

// What the API answers with. Times are ISO 8601 in UTC, durations are seconds and sizes are MiB.

const instant = z.string();
const status = z.enum(STATUSES);
const variables = z.record(z.string(), z.string());

const git = z
  .object({ commit: z.string(), dirty: z.boolean().nullable().describe("null if git took too long to say.") })
  .nullable()
  .describe("The state of the job's folder at submit.");

const outcome = {
  status,
  reason: z.string().nullable(),
  exitCode: z.number().nullable(),
  startedAt: instant.nullable(),
  endedAt: instant.nullable(),
};

export const jobView = z.object({
  ...outcome,
  jobId: z.string().nullable(),
  at: z.string().nullable().describe("The peer that runs it."),
  remoteId: z.string().nullable().describe("The id of its run there."),
  silentSince: instant.nullable().describe("Since when that peer has not answered."),
  party: z.string().nullable(),
  rank: z.number(),
  slots: z.array(z.number()),
  gpus: z.array(z.number()).describe("The indexes of its cards, on one machine."),
  spec: specSchema
    .pick({ command: true, env: true })
    .optional()
    .describe("Only of a replica whose slot made these differ from its party's in the attempt's `spec`."),
});

export const attemptView = z.object({
  ...outcome,
  number: z.number(),
  group: z.string(),
  slots: z.array(z.number()),
  gpus: z.number().describe("GPUs asked for, over all jobs."),
  cards: z.array(z.number()).describe("The indexes of those GPUs, on one machine."),
  requeued: z.boolean().describe("It was stopped for its run to queue again, by hand or by preemption."),
  preempted: z.boolean().describe("It was stopped to make room for another run, and spent no retry."),
  spot: z.boolean(),
  grantedAt: instant.describe("When it got its slots."),
  jobs: z.array(jobView),
  failedJob: z
    .object({ party: z.string().nullable(), rank: z.number().describe("The replica or node.") })
    .nullable()
    .describe("Whose failure ended it."),
  spec: specSchema
    .nullable()
    .optional()
    .describe(
      "What it really ran: placeholders are filled, `env` has the inherited variables too, and secrets are references. null if it was not recorded. Left out of older attempts once a run's take 512 KB; `?attempt=` gets one.",
    ),
  git,
});

const entry = {
  id: z.string(),
  name: z.string(),
  group: z.string(),
  taskId: z.string().nullable(),
  schedule: z.string().nullable(),
  scheduledTime: instant.nullable(),
  user: z.string().nullable().describe("Its owner."),
  project: z.string().nullable(),
  submittedBy: z.string().nullable(),
  git,
  createdAt: instant,
  after: z.array(z.string()).describe("The ids it waits for."),
};

export const resultsView = z
  .record(z.string(), z.union([z.number(), z.string(), z.boolean()]))
  .describe("The last report of each name. What is not finite is the text NaN, Infinity or -Infinity.");

export const runView = z.object({
  kind: z.literal("run"),
  ...entry,
  ...outcome,
  index: z.number().nullable(),
  seed: z.number().nullable(),
  output: z.string().describe("The value of SLOTWISE_OUTPUT."),
  outputDir: z.string().nullable().describe("The value of SLOTWISE_OUTPUT_DIR, unless the deployment has none."),
  spec: specSchema,
  edited: z.array(z.string()).describe("The fields of `spec` that have been edited since its latest attempt."),
  attempts: z.array(attemptView),
  inputs: z
    .record(z.string(), z.string())
    .describe("What fills its `{{steps.…}}`, by names such as `steps.train.best.id`. Empty until it is decided."),
  bypassed: z.boolean().describe("It is `skipped` with no job, for a false `when` of its own or of a step before it."),
  results: resultsView,
  step: z.number().nullable().describe("The step that it reported last."),
  pruned: z.boolean().describe("It was stopped for falling behind in its sweep, and is `skipped`."),
  malformedReports: z.number().describe("Lines that looked like reports and were not taken. It counts up to 100."),
  reportNotices: z.array(z.string()).describe("What was wrong with the first of those, and what else was dropped."),
});

export const setView = z.object({
  kind: z.enum(["sweep", "pipeline"]),
  ...entry,
  status,
  reason: z.string().nullable(),
  endedAt: instant.nullable(),
  total: z.number().describe("Runs in a sweep, or steps in a pipeline."),
  counts: z.partialRecord(status, z.number()).describe("`starting` and `stopping` count as `running`."),
  goal: z.string().nullable(),
  best: z
    .object({ id: z.string(), value: z.number() })
    .nullable()
    .describe("The run that is best at the goal so far, of those that have succeeded or still may."),
  pruned: z.number().describe("How many of the `skipped` were pruned."),
  minSucceeded: z.number().nullable().describe("How many of a sweep's runs have to succeed, if not all."),
  seedBase: z.number().nullable().describe("The first seed of a sweep that has seeds or draws."),
});

export const entryView = z.discriminatedUnion("kind", [runView, setView]);

export const runPage = z.object({ runs: z.array(entryView), cursor: z.string().nullable() });

export const setDetail = setView.extend({
  runs: z.array(runView).optional().describe("The first page of its runs; `GET /v1/runs?id=` gives the rest."),
  cursor: z.string().nullable().optional(),
  steps: z
    .array(entryView)
    .optional()
    .describe(
      "A pipeline's steps, parents first, with sweeps folded. Past 3 MB they lose their specs, and then their results and inputs.",
    ),
});

export const submission = z.object({ id: z.string(), warnings: z.array(z.string()).optional() });

const placement = z.object({
  part: z.string().nullable().describe("A step, a party, or STEP.PARTY. null for a run that has neither."),
  className: z.string(),
  instanceType: z.string().nullable().describe("The cheapest size that fits. Batch may take a larger one."),
  hosts: z.number().describe("Its nodes or replicas, in one run."),
  spot: z.boolean(),
  hourlyPrice: z.number().describe("US dollars for one host at the deployment's stated price; on Spot, the ceiling."),
});

export const preview = z.object({
  spec: specSchema,
  runs: z.number(),
  warnings: z.array(z.string()),
  placements: z.array(placement).optional().describe("Where the first attempt would run. Only on AWS."),
});

export const explanation = z.object({
  id: z.string(),
  status,
  why: z.string(),
  startsBy: instant
    .nullable()
    .describe(
      "When a queued run gets its slots at the latest, unless an earlier run joins the queue or a pool or timeout is edited. null if none can be promised.",
    ),
});

export const changeView = z.object({
  id: z.string(),
  done: z.boolean().describe("If false it goes on by itself; `GET /v1/changes/{id}` follows it."),
  changed: z.number(),
  unchanged: z.number(),
  othersLeft: z
    .number()
    .optional()
    .describe("Selected runs that were left alone because the caller may not change them. Not in `unchanged`."),
  notes: z.array(z.object({ id: z.string(), reason: z.string() })).describe("The first few runs left alone, and why."),
});

export const LAYERS = ["caller", "all", "group", "slot", "run", "party", "secret", "slotwise"] as const;

export const environmentView = z.object({
  variables: z.array(
    z.object({
      name: z.string(),
      value: z.string().nullable().describe("null where the run hides the name. A secret shows its reference."),
      template: z.string().optional().describe("The value as it was set, where that has placeholders."),
      layer: z.enum(LAYERS),
      default: z
        .boolean()
        .optional()
        .describe("True for a default of the layer `slotwise`, which lies under all others."),
      slot: z.number().optional(),
      party: z.string().optional(),
      overrides: z.array(z.enum(LAYERS)).describe("The lower layers that also set it."),
    }),
  ),
  attempt: z.number().optional().describe("The attempt that was given these. Without it, they are what comes next."),
  recorded: z
    .boolean()
    .optional()
    .describe("False for an attempt that kept no record: the run's own variables are then listed as they are now."),
  group: z.string().optional().describe("Of a run: the group that it inherits from."),
  firstRun: z.string().optional().describe("Of a sweep or pipeline: the run whose variables these are."),
});

export const environmentReport = z.object({
  reached: z.number().describe("Runs that will start with other values than before, in whichever slot."),
  bySlot: z.number().optional().describe("Runs for which that depends on the slot that they get."),
  hidden: z.number().optional().describe("Runs for which a value of their group or slot hides a new one."),
  same: z.number().optional().describe("Runs that would have had these values anyway."),
  ownValue: z.number().describe("Runs that set one of the names themselves, or with `run`, in a party."),
  running: z.number().describe("Runs that had already started."),
  partial: z
    .boolean()
    .optional()
    .describe(
      "True if so many runs are live that the counts and the size check cover only the oldest. The edit applies to all.",
    ),
  change: changeView.optional().describe("The rewriting of runs, where there is any."),
  undo: environmentEditSchema
    .optional()
    .describe(
      "With `unset`: the edit that takes this one back, unless runs differed or lost a secret or an overridden value.",
    ),
});

const holderView = z.object({ id: z.string(), slots: z.array(z.number()), weight: z.number() });

export const groupView = groupDefaultsSchema.extend({
  name: z.string(),
  parallel: z.number(),
  paused: z.boolean(),
  used: z.number(),
  holders: z.array(holderView),
  env: variables,
  slotEnv: z.record(z.string(), variables),
  overflow: z.array(z.string()).optional().describe("The peers that its waiting runs move to."),
  overflowAfter: z.number().optional(),
  users: z.array(z.string()).optional().describe("If it is restricted: who may use it, besides admins."),
});

export const limitView = z.object({
  name: z.string(),
  size: z.number(),
  gpusOf: z.array(z.string()).describe("For a GPU cap, the groups that it covers."),
  used: z.number(),
  holders: z.array(holderView),
});

/** Room that is kept for a queued run. */
export const reservationView = z.object({
  id: z.string(),
  name: z.string(),
  group: z.string(),
  slots: z.number(),
  gpus: z.number(),
  cards: z.array(z.number()).describe("The cards that it would get as things stand."),
  at: instant.describe("When the timeouts of the runs in its way will have freed the room."),
});

export const gpuList = z.object({
  gpus: z.array(
    z.object({
      index: z.number(),
      memory: z.number(),
      type: z.string().nullable(),
      run: z.string().nullable().describe("null for a card that no run holds."),
      name: z.string().nullable(),
      user: z.string().nullable().describe("The owner of that run."),
      reservedFor: z.string().nullable().describe("The queued run that it is kept for."),
      usedMemory: z.number().nullable().describe("As nvidia-smi sees it; null where that cannot be asked."),
      utilization: z.number().nullable().describe("In percent, likewise."),
      foreignMemory: z.number().nullable().describe("What programs other than Slotwise's jobs use, likewise."),
      avoided: z.boolean().describe("It is left alone, because of `serve --foreign-use`."),
    }),
  ),
});

export const infoView = z.object({
  deployment: z.string(),
  hostProcesses: z.boolean().describe("Whether jobs run on the caller's machine, with its folders and variables."),
  hostname: z.string().optional().describe("With `hostProcesses`: the machine that jobs run on."),
  classes: z.array(z.object({ name: z.string(), gpuType: z.string().nullable(), gpuMemory: z.number() })),
  outputFolders: z.boolean().describe("Whether runs have a SLOTWISE_OUTPUT_DIR."),
  mounts: z.array(z.object({ name: z.string(), path: z.string(), readOnly: z.boolean() })),
});

export type JobView = z.output<typeof jobView>;
export type AttemptView = z.output<typeof attemptView>;
export type RunView = z.output<typeof runView>;
export type SetView = z.output<typeof setView>;
export type SetDetail = z.output<typeof setDetail>;
export type EntryView = z.output<typeof entryView>;
export type RunPage = z.output<typeof runPage>;
export type Submission = z.output<typeof submission>;
export type Preview = z.output<typeof preview>;
export type Explanation = z.output<typeof explanation>;
export type ChangeView = z.output<typeof changeView>;
export type Layer = (typeof LAYERS)[number];
export type EnvironmentView = z.output<typeof environmentView>;
export type EnvironmentReport = z.output<typeof environmentReport>;
export type GroupView = z.output<typeof groupView>;
export type ReservationView = z.output<typeof reservationView>;
export type GpuList = z.output<typeof gpuList>;
export type LimitView = z.output<typeof limitView>;
