import type { Layer } from "../../contract/api/views.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import { HOST_VARIABLES } from "../../contract/protocol.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { Settings } from "../../contract/settings.ts";
import { bootstrapOf } from "./bootstrap.ts";
import { commandLine } from "./command-line.ts";
import type { Worker } from "./effective.ts";
import { fill, paramVariable, type TemplateValues } from "./templates.ts";

/** The variables that a run gets from outside itself. */
export interface Inherited {
  all: Environment;
  group: Environment;
  slots: Record<string, Environment>;
}

/** Everything that decides what one job is started with. */
export interface Launch {
  runId: string;
  attempt: number;
  worker: Worker;
  slots: number[];
  cards?: number[];
  inherited: Inherited;
  taskId?: string;
  scheduledTime?: string;
  index?: number;
  seed?: number;
}

export type Layers = [Layer, Record<string, string | null>][];

/** Room for the variables that Batch adds to the same overrides. */
const BATCH_OWN_CHARACTERS = 500;

/** Outputs nest as ids do, so a sweep's or pipeline's holds those of its runs. */
export function outputOf(settings: Settings, runId: string): string {
  return `${settings.outputRoot}/${runId.replaceAll(".", "/")}`;
}

/** Where one job's files go in a log folder, without their endings. */
export function logPrefix(logDir: string, runId: string, { party, rank }: Pick<Worker, "party" | "rank">): string {
  return `${logDir.replace(/\/+$/, "")}/${runId}${party === undefined ? "" : `.${party}.${rank}`}`;
}

export function templateValues({ index = 0, seed, slots, worker }: Launch): TemplateValues {
  return { index, seed, slot: slots[0], params: worker.spec.params ?? {} };
}

/** The job's variables by layer, lowest first. A null hides what lies below. */
export function layersOf(settings: Settings, launch: Launch): Layers {
  const { spec } = launch.worker;
  const values = templateValues(launch);
  const filled = (layer: Record<string, string | null> = {}): Record<string, string | null> =>
    Object.fromEntries(Object.entries(layer).map(([name, value]) => [name, value && fill(value, values)]));
  return [
    ["caller", spec.caller?.env ?? {}],
    ["all", filled(launch.inherited.all)],
    ["group", filled(launch.inherited.group)],
    ["slot", filled(launch.inherited.slots[launch.slots[0] ?? -1])],
    ["run", filled(spec.env)],
    ["secret", spec.secrets ?? {}],
    ["slotwise", ownVariables(settings, launch)],
  ];
}

function ownVariables(settings: Settings, launch: Launch): Environment {
  const { spec, party, rank, replicas } = launch.worker;
  const logDir = spec.logDir?.startsWith("/") ? spec.logDir : undefined;
  const pipeline = /^(\d+)\.[A-Za-z]/.exec(launch.runId)?.[1];
  const variables = {
    SLOTWISE_RUN_ID: launch.runId,
    SLOTWISE_ATTEMPT: launch.attempt,
    SLOTWISE_GROUP: spec.group,
    SLOTWISE_SLOT: launch.slots[0],
    SLOTWISE_SLOTS: launch.slots.join(",") || undefined,
    [HOST_VARIABLES.cards]: launch.cards?.join(","),
    [HOST_VARIABLES.grace]: settings.hostProcesses ? spec.grace : undefined,
    [HOST_VARIABLES.output]: outputOf(settings, launch.runId),
    SLOTWISE_PIPELINE_OUTPUT: pipeline && outputOf(settings, pipeline),
    SLOTWISE_TASK_ID: launch.taskId,
    SLOTWISE_SCHEDULED_TIME: launch.scheduledTime,
    SLOTWISE_INDEX: launch.index,
    SLOTWISE_SEED: launch.seed,
    [HOST_VARIABLES.logPrefix]: logDir && logPrefix(logDir, launch.runId, launch.worker),
    ...(party !== undefined && { SLOTWISE_PARTY: party, RANK: rank, WORLD_SIZE: replicas }),
    ...Object.fromEntries(Object.entries(spec.params ?? {}).map(([param, value]) => [paramVariable(param), value])),
  };
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );
}

interface ContainerOverrides {
  command: string[];
  environment: { name: string; value: string }[];
  resourceRequirements: { type: "VCPU" | "MEMORY" | "GPU"; value: string }[];
}

/** What Batch is given for the job. Refuses what Batch would accept now and fail later. */
export function overridesOf(settings: Settings, launch: Launch, memory: number): ContainerOverrides {
  const { spec } = launch.worker;
  const environment = new Map<string, string>();
  for (const [layer, variables] of layersOf(settings, launch)) {
    for (const [name, value] of Object.entries(variables)) {
      // A secret's value arrives through the job definition, and an override would hide it.
      if (value === null || layer === "secret") environment.delete(name);
      else environment.set(name, value);
    }
  }
  if (environment.has("CUDA_VISIBLE_DEVICES") && !settings.hostProcesses) {
    throw new Refusal("env.CUDA_VISIBLE_DEVICES: on AWS, ECS assigns the GPUs. Ask for a number of them with `gpus`.");
  }
  const upload = spec.upload === undefined ? undefined : bootstrapOf(settings, spec.upload);
  const overrides: ContainerOverrides = {
    command: commandLine(spec, templateValues(launch), upload),
    environment: [...environment].map(([name, value]) => ({ name, value })),
    resourceRequirements: [
      { type: "VCPU", value: String(spec.cpus) },
      { type: "MEMORY", value: String(memory) },
      ...(spec.gpus > 0 ? [{ type: "GPU", value: String(spec.gpus) } as const] : []),
    ],
  };
  const characters = JSON.stringify(overrides).length + BATCH_OWN_CHARACTERS;
  if (characters > bounds.overrideCharacters) {
    throw new Refusal(
      `the command and environment${upload ? ", with what unpacks the upload," : ""} would take ${characters} ` +
        `characters, over Batch's size limit of ${bounds.overrideCharacters}. Pass large input as a file or by reference.`,
    );
  }
  return overrides;
}
