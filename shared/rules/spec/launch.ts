import type { Layer } from "../../contract/api/views.ts";
import { HOST_VARIABLES } from "../../contract/protocol.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Hosted } from "../peers/hosted.ts";
import type { Worker } from "./effective.ts";
import { folderIdOf, mountVariables, outputDirOf, outputPath } from "./folders.ts";
import { partyVariables } from "./meeting.ts";
import { fill, paramVariable, type TemplateValues } from "./templates.ts";

/** The variables that a run gets from outside itself. */
export interface Inherited {
  /** An attempt keeps these too, so one that a release without them started is still shown as it was. */
  defaults?: Environment;
  all: Environment;
  group: Environment;
  slots: Record<string, Environment>;
  /** Where each party listens. */
  parties?: Record<string, Endpoint>;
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
  hosted?: Hosted;
  inputs?: TemplateValues["inputs"];
}

export type Layers = [Layer | "default", Record<string, string | null>][];

/** Python holds back what it prints to a pipe, and loses it when it is stopped. */
export const DEFAULT_VARIABLES: Environment = { PYTHONUNBUFFERED: "1" };

/** A node on Batch also has a link-local interface, `ecs-eth0`, which NCCL would pick and on which no peer answers. */
const BATCH_NODE_VARIABLES: Environment = { NCCL_SOCKET_IFNAME: "^docker,lo,ecs" };

export const WITH_PLACEHOLDERS = new Set(["all", "group", "slot", "run"]);

export function outputOf(settings: Settings, runId: string): string {
  return `${settings.outputRoot}/${outputPath(runId)}`;
}

/** Where one job's files go in a log folder, without their endings. */
export function logPrefix(logDir: string, runId: string, { party, rank }: Pick<Worker, "party" | "rank">): string {
  return `${logDir.replace(/\/+$/, "")}/${runId}${party === undefined ? "" : `.${party}.${rank}`}`;
}

export function templateValues(
  settings: Settings,
  { runId, hosted, index = 0, seed, slots, worker, inputs }: Launch,
): TemplateValues {
  const outputDir = outputDirOf(settings, folderIdOf({ id: runId, hosted }));
  return { index, seed, slot: slots[0], outputDir, params: worker.spec.params ?? {}, inputs };
}

/** The job's variables by layer, lowest first. A null hides what lies below. */
export function layersOf(settings: Settings, launch: Launch): Layers {
  const values = templateValues(settings, launch);
  const filled = (layer: Record<string, string | null>): Record<string, string | null> =>
    Object.fromEntries(Object.entries(layer).map(([name, value]) => [name, value && fill(value, values)]));
  return unfilledLayers(settings, launch).map(([layer, variables]) => [
    layer,
    WITH_PLACEHOLDERS.has(layer) ? filled(variables) : variables,
  ]);
}

export function unfilledLayers(settings: Settings, launch: Launch): Layers {
  const { spec } = launch.worker;
  const { defaults } = launch.inherited;
  const isBatchNode = spec.nodes !== undefined && !settings.hostProcesses;
  return [
    ["default", defaults ? { ...defaults, ...(isBatchNode && BATCH_NODE_VARIABLES) } : {}],
    ["caller", spec.caller?.env ?? {}],
    ["all", { ...launch.hosted?.whole?.env, ...launch.inherited.all }],
    ["group", launch.inherited.group],
    ["slot", launch.inherited.slots[launch.slots[0] ?? -1] ?? {}],
    ["run", spec.env ?? {}],
    ["secret", spec.secrets ?? {}],
    ["slotwise", ownVariables(settings, launch)],
  ];
}

function ownVariables(settings: Settings, launch: Launch): Environment {
  const { spec, party = launch.hosted?.party?.name, rank, replicas } = launch.worker;
  const folder = folderIdOf({ id: launch.runId, hosted: launch.hosted });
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
    [HOST_VARIABLES.output]: outputOf(settings, folder),
    SLOTWISE_PIPELINE_OUTPUT: pipeline && outputOf(settings, pipeline),
    SLOTWISE_OUTPUT_DIR: outputDirOf(settings, folder),
    SLOTWISE_PIPELINE_OUTPUT_DIR: pipeline && outputDirOf(settings, pipeline),
    ...mountVariables(settings, spec.mounts),
    SLOTWISE_TASK_ID: launch.taskId,
    SLOTWISE_SCHEDULED_TIME: launch.scheduledTime,
    SLOTWISE_INDEX: launch.index,
    SLOTWISE_SEED: launch.seed,
    [HOST_VARIABLES.logPrefix]: logDir && logPrefix(logDir, launch.runId, launch.worker),
    ...(party !== undefined && { SLOTWISE_PARTY: party, RANK: rank, WORLD_SIZE: replicas }),
    ...partyVariables(settings, spec, launch.inherited.parties),
    ...Object.fromEntries(Object.entries(spec.params ?? {}).map(([param, value]) => [paramVariable(param), value])),
  };
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );
}
