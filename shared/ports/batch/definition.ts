import type { ContainerProperties, RegisterJobDefinitionRequest } from "@aws-sdk/client-batch";
import { httpStatusOf, messageOf } from "../../contract/errors.ts";
import { jobNamePrefix } from "../../contract/protocol.ts";
import type { Settings } from "../../contract/settings.ts";
import { hashOf } from "../../rules/hash.ts";
import type { JobRequest } from "../../rules/jobs/request.ts";
import { withWholeSuffix } from "../../rules/spec/secrets.ts";
import type { BatchService, Services } from "../services.ts";
import { hostAccess, identityOf, volumesOf } from "./access.ts";

/** The definitions that this process has seen registered, per client. */
const registered = new WeakMap<BatchService, Set<string>>();

/** The name of a job definition that holds what a submit cannot override. It is registered if Batch lacks it. */
export async function ensureDefinition(services: Services, job: JobRequest): Promise<string> {
  const { batch, settings } = services;
  const content = definitionOf(settings, job);
  const jobDefinitionName = jobNamePrefix(settings.deployment) + hashOf(content, 24);
  const known = registered.get(batch) ?? new Set();
  registered.set(batch, known);
  if (!known.has(jobDefinitionName)) {
    const { jobDefinitions = [] } = await batch.describeJobDefinitions({ jobDefinitionName, status: "ACTIVE" });
    if (jobDefinitions.length === 0) await register(batch, { ...content, jobDefinitionName });
    known.add(jobDefinitionName);
  }
  return jobDefinitionName;
}

async function register(batch: BatchService, request: RegisterJobDefinitionRequest): Promise<void> {
  try {
    await batch.registerJobDefinition(request);
  } catch (error) {
    // A sweep's first runs all register the same name at once. Batch calls that a client's fault, but the step's retry mends it.
    const lostRace = [404, 409].includes(httpStatusOf(error) ?? 0);
    throw lostRace ? new Error(`another submit is registering the job definition: ${messageOf(error)}`) : error;
  }
}

/** Somebody may have deregistered it. Says whether it had been taken on trust. */
export function forgetDefinition({ batch }: Services, name: string): boolean {
  return registered.get(batch)?.delete(name) ?? false;
}

function definitionOf(
  settings: Settings,
  { group, launch, placement }: JobRequest,
): Omit<RegisterJobDefinitionRequest, "jobDefinitionName"> {
  const { spec } = launch.worker;
  const image = spec.image ?? settings.defaultImage;
  const hosts = settings.classes.find(({ name }) => name === placement.className);
  const { linuxParameters, ...ofHost } = hostAccess(hosts);
  const container: ContainerProperties = {
    image,
    ...identityOf(settings, group, image),
    ...ofHost,
    ...volumesOf(settings, spec.mounts, hosts),
    // Batch insists on these, and every submit overrides them.
    command: ["true"],
    resourceRequirements: [
      { type: "VCPU", value: "1" },
      { type: "MEMORY", value: "512" },
    ],
    // Without this, an image that is not based on CUDA's sees no driver. It hides the image's own value, so it
    // has to cover rendering too.
    environment: spec.gpus > 0 ? [{ name: "NVIDIA_DRIVER_CAPABILITIES", value: "all" }] : [],
    secrets: Object.entries(spec.secrets ?? {}).map(([name, reference]) => ({
      name,
      valueFrom: withWholeSuffix(secretArn(settings, reference)),
    })),
    // Docker's 64 MB breaks data loaders. The size is only a cap: what is used counts against the job's memory.
    linuxParameters: { sharedMemorySize: spec.shm ?? placement.memory, initProcessEnabled: true, ...linuxParameters },
    logConfiguration: { logDriver: "awslogs", options: { "awslogs-group": settings.jobLogGroup } },
  };
  if (spec.nodes === undefined) return { type: "container", containerProperties: container };
  const nodeRangeProperties = [{ targetNodes: "0:", container }];
  return { type: "multinode", nodeProperties: { numNodes: spec.nodes, mainNode: 0, nodeRangeProperties } };
}

function secretArn({ aws }: Settings, reference: string): string {
  const [, service, name = ""] = /^(secretsmanager|ssm):(.+)$/.exec(reference) ?? [];
  if (!service) return reference;
  const resource = service === "ssm" ? `parameter/${name.replace(/^\//, "")}` : `secret:${name}`;
  return `arn:${aws.partition}:${service}:${aws.region}:${aws.account}:${resource}`;
}
