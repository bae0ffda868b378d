import * as z from "zod";
import { ARCHIVE_NAME } from "../archive.ts";
import { bounds } from "../bounds.ts";
import { conditionFields } from "./condition.ts";
import {
  duration,
  environment,
  integer,
  label,
  listOf,
  matching,
  name,
  nameKey,
  oneOf,
  partKey,
  price,
  runId,
  seedToggle,
  size,
  text,
  toggle,
  variableKey,
} from "./fields.ts";
import { goalFields } from "./goal.ts";
import { paramKey, paramsSchema, searchFields } from "./search.ts";

// In a parsed spec, durations are seconds and sizes are MiB. Every field is optional, because a spec is layered:
// group, task, schedule, resolver, command line.

/** `lr: 1e-3,1e-4` could be one value or two, and guessing wrong would waste a sweep. */
const sweepValues = z.preprocess(
  (values: z.input<typeof text> | z.input<typeof text>[], context) => {
    if (Array.isArray(values)) return values;
    if (String(values).includes(","))
      context.issues.push({ code: "custom", message: "expected a list such as [a, b]", input: values });
    return [values];
  },
  z.array(text).max(bounds.runsPerSubmission, `expected at most ${bounds.runsPerSubmission} values`),
);

const secretReference = matching(
  /^(arn:aws[\w-]*:(secretsmanager|ssm):\S+|secretsmanager:\S+|ssm:\S+|file:\/.+)$/,
  "a reference: an ARN, secretsmanager:NAME, ssm:/PATH or file:/PATH",
);

/** What one job runs, and on what. */
const jobFields = {
  command: z
    .array(text, { error: "expected a list of arguments (use `shell` for a shell line)" })
    .min(1, "expected a program and its arguments")
    .describe("The program and its arguments, passed on exactly as given."),
  shell: text.describe("A line for `sh -c`, in place of `command`."),
  setup: text.describe("Lines of `sh` that run before the command, in its folder. What they export reaches it."),
  env: z.record(variableKey, text.nullable()).describe("Variables. null hides an inherited one."),
  secrets: z.record(variableKey, secretReference).describe("Variables read from a reference when the job starts."),
  image: matching(/^[\w][\w./:@-]{0,254}$/, "an image name such as pytorch/pytorch:latest"),
  cwd: text.describe("The folder to run in."),
  mounts: listOf(text.pipe(partKey), bounds.mountsPerRun).describe("Named folders, each at `SLOTWISE_MOUNT_<NAME>`."),
  cpus: integer(1, 4096),
  gpus: integer(0, 64),
  memory: size,
  gpuMemory: size.describe("Memory per GPU. Alone, it implies one GPU."),
  gpuType: label,
  disk: size,
  shm: size.describe("The size of /dev/shm."),
  slots: integer(1, bounds.holders).describe("Slots per job."),
};

export const partySchema = z
  .strictObject({
    ...jobFields,
    replicas: integer(1, bounds.workers),
    optional: toggle.describe("Ignored, and stopped, once the other parties have succeeded."),
    at: name.describe("The peer that runs it. Such a party has only `task`, `params` and `optional`."),
    task: label.describe("With `at`: a task that the peer has approved."),
    params: paramsSchema.describe("With `at`: values for the parameters that the task declares."),
  })
  .partial();

const runFields = {
  ...jobFields,
  name: label,
  group: name,
  at: name.describe("The peer that runs all of it."),
  project: label,
  tags: listOf(label, bounds.tags),
  upload: matching(ARCHIVE_NAME, "the SHA-256 of an uploaded archive").describe("An uploaded folder to run in."),
  timeout: duration(0.001).describe("Running time per attempt."),
  maxWait: duration(0.001).describe("Time allowed before starting."),
  stallTimeout: duration(1).describe("Time allowed without any output."),
  preemptible: toggle.describe("May be stopped, and queued again, for a higher priority or a reservation."),
  grace: duration().describe("Time between SIGTERM and SIGKILL when it is stopped."),
  retries: integer(0, bounds.retries),
  retryDelay: duration().describe("The first pause before a retry. It doubles each time."),
  retryMemory: listOf(size, 10).describe("Memory for each retry after an out-of-memory kill."),
  lostHostRetries: integer(0, bounds.retries),
  spot: toggle,
  spotAttempts: integer(1, bounds.retries).describe("Interruptions before moving to On-Demand."),
  maxPrice: price,
  priority: integer(-1_000_000, 1_000_000).describe("Higher starts first."),
  limits: z.record(nameKey, integer(1, 1_000_000)).describe("Named limits, and the weight taken from each."),
  maxConcurrent: integer(1, bounds.holders),
  delay: duration(),
  hold: toggle,
  count: integer(1, bounds.runsPerSubmission),
  sweep: z.record(paramKey, sweepValues),
  ...searchFields,
  ...goalFields,
  seed: seedToggle,
  seedBase: integer(0, 2 ** 32 - 1),
  params: paramsSchema,
  nodes: integer(1, bounds.nodes),
  parties: z.record(partKey, partySchema),
  restartOnWorkerRestart: toggle,
  rendezvous: toggle.describe("On AWS, parties wait until they know each other's addresses. It needs output folders."),
  skipExitCode: integer(1, 255).describe("An exit code that means there was nothing to do."),
  ...conditionFields,
  notify: oneOf(["error", "end"]),
  logDir: text,
  metadata: z.record(z.string(), z.unknown()).describe("Free-form; Slotwise only keeps it."),
};

export const stepSchema = z
  .strictObject({ ...runFields, after: listOf(text.pipe(partKey), bounds.parents).describe("Steps to wait for.") })
  .partial();

export const specSchema = z
  .strictObject({
    ...runFields,
    after: listOf(runId, bounds.parents).describe("Runs to wait for."),
    task: label.describe("The id or name of a saved task to start from."),
    steps: z.record(partKey, stepSchema),
    failFast: toggle.describe("Whether a step that fails for good blocks every new start. The default is true."),
    caller: z
      .strictObject({ cwd: text, env: environment })
      .partial()
      .describe("The submitter's folder and basic variables, which lie under all other layers."),
  })
  .partial();

export type Spec = z.output<typeof specSchema>;
export type SpecInput = z.input<typeof specSchema>;
export type Party = z.output<typeof partySchema>;
export type Step = z.output<typeof stepSchema>;
