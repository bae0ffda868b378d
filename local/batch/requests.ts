import type * as Batch from "@aws-sdk/client-batch";
import { bounds } from "../../shared/contract/bounds.ts";
import { quote } from "../../shared/contract/errors.ts";
import { serviceError } from "../service-error.ts";
import type { Container } from "./job.ts";

// Batch's rules for a request, which hold whatever runs the job.

// The size limits leave room for the submitter's variables, such as a long PATH, and for every party's endpoint.
const ENDPOINT_CHARACTERS = bounds.workers * 512;
const OVERRIDE_CHARACTERS = bounds.overrideCharacters + bounds.callerCharacters + ENDPOINT_CHARACTERS;
const REQUEST_KIB = 30 + bounds.runSpecBytes / 1024;
const SHORTEST_TIMEOUT_SECONDS = 60;

export function refusal(message: string): Error {
  return serviceError("ClientException", message);
}

export function isBatchName(name: string | undefined): name is string {
  return /^[a-z0-9][\w-]{0,127}$/i.test(name ?? "");
}

/** Each node's container; a job that is not multi-node has one. Throws what SubmitJob would. */
export function containersOf(request: Batch.SubmitJobRequest, definition: Batch.JobDefinition): Container[] {
  if (!isBatchName(request.jobName)) throw refusal(`Job name ${quote(request.jobName)} should match a valid pattern`);
  if (Buffer.byteLength(JSON.stringify(request)) > REQUEST_KIB * 1024) {
    throw refusal(`Job size must be at most ${REQUEST_KIB} KiB`);
  }
  if ((request.timeout?.attemptDurationSeconds ?? Infinity) < SHORTEST_TIMEOUT_SECONDS) {
    throw refusal(`attemptDurationSeconds must be at least ${SHORTEST_TIMEOUT_SECONDS}`);
  }
  const parameters = { ...definition.parameters, ...request.parameters };
  const { nodeProperties } = definition;
  if (!nodeProperties) {
    if (request.nodeOverrides) throw refusal("nodeOverrides apply only to multi-node jobs");
    return [merge([definition.containerProperties, request.containerOverrides], parameters)];
  }
  if (request.containerOverrides) throw refusal("containerOverrides do not apply to multi-node jobs");
  const ranges = nodeProperties.nodeRangeProperties ?? [];
  const count = request.nodeOverrides?.numNodes ?? nodeProperties.numNodes ?? 0;
  if (request.nodeOverrides?.numNodes && !ranges.some((range) => range.targetNodes?.endsWith(":"))) {
    throw refusal("numNodes can be overridden only when a node range is open-ended");
  }
  if (!(count > (nodeProperties.mainNode ?? 0) && count <= 1_000)) throw refusal(`Invalid number of nodes: ${count}`);
  return Array.from({ length: count }, (_, index) => {
    const overrides = request.nodeOverrides?.nodePropertyOverrides?.filter((range) => covers(range, index)) ?? [];
    const base = ranges.findLast((range) => covers(range, index));
    if (!base) throw refusal(`No node range covers node ${index}`);
    return merge([base.container, ...overrides.map((range) => range.containerOverrides)], parameters);
  });
}

/** Batch accepts such a request, and fails the job when ECS refuses it. */
export function oversizedOverrides(request: Batch.SubmitJobRequest): string | undefined {
  const perNode = request.nodeOverrides?.nodePropertyOverrides?.map((range) => range.containerOverrides) ?? [];
  const lengths = [request.containerOverrides, ...perNode].map((overrides) => JSON.stringify(overrides ?? {}).length);
  if (Math.max(...lengths) <= OVERRIDE_CHARACTERS) return undefined;
  return `Container Overrides length must be at most ${OVERRIDE_CHARACTERS}`;
}

function covers({ targetNodes = "" }: { targetNodes?: string }, index: number): boolean {
  const [first, last = first] = targetNodes.split(":");
  return index >= Number(first || 0) && index <= Number(last || Infinity);
}

function merge(layers: (Batch.ContainerProperties | undefined)[], parameters: Record<string, string>): Container {
  const command = layers.findLast((layer) => layer?.command?.length)?.command ?? [];
  if (command.length === 0) throw refusal("A job needs a command");
  if (command.includes("")) throw refusal("Command cannot contain empty strings");
  const variables = new Map(layers.flatMap((layer) => layer?.environment ?? []).map((pair) => [pair.name, pair.value]));
  const environment = [...variables].map(([name = "", value = ""]) => ({ name, value }));
  const reserved = environment.find(({ name }) => name === "" || name.startsWith("AWS_BATCH"));
  if (reserved) throw refusal(`Environment variable name ${quote(reserved.name)} is empty or starts with AWS_BATCH`);
  const requirements = new Map(layers.flatMap((layer) => layer?.resourceRequirements ?? []).map((r) => [r.type, r]));
  for (const { type, value } of requirements.values()) {
    if (!/^[1-9]\d*$/.test(value ?? "")) throw refusal(`${type} must be a whole number above 0, not ${quote(value)}`);
  }
  return {
    image: layers[0]?.image,
    command: command.map((argument) => argument.replace(/Ref::([\w-]*)/g, (_, key) => parameter(parameters, key))),
    environment,
    secrets: layers[0]?.secrets ?? [],
    resourceRequirements: [...requirements.values()],
  };
}

function parameter(parameters: Record<string, string>, key: string): string {
  const value = Object.hasOwn(parameters, key) ? parameters[key] : undefined;
  if (value === undefined) throw refusal(`Unable to substitute value. No parameter found for reference ${key}`);
  return value;
}
