import type { ContainerDetail, JobDetail, JobStatus, ResourceRequirement, Secret } from "@aws-sdk/client-batch";
import { localArn } from "../aws-event.ts";

/** A job definition's container with a request's overrides applied. */
export interface Container {
  image?: string;
  command: string[];
  environment: { name: string; value: string }[];
  secrets: Secret[];
  resourceRequirements: ResourceRequirement[];
  /** The GPUs that its environment names: its own choice, or its share of the grant. */
  pinned?: number[];
}

/** What was submitted. It never changes. */
export interface Plan {
  id: string;
  name: string;
  queue: string;
  definition: string;
  parameters: Record<string, string>;
  tags?: Record<string, string>;
  timeoutSeconds?: number;
  createdAt: number;
  /** One per node. */
  containers: Container[];
  /** The cards that the scheduler granted. A job of format 1 has no such list. */
  granted?: number[];
  multiNode?: { mainNode: number; port: number };
}

export interface NodeEnd {
  at: number;
  succeeded: boolean;
  statusReason: string;
  exitCode?: number;
  containerReason?: string;
}

/** A decision to stop a node, whose outcome it then sets. */
export interface Stop {
  at: number;
  reason: string;
  /** For a child that is stopped only because the main node has succeeded. */
  succeeded?: boolean;
}

export interface NodeProgress {
  devices: number[];
  stop?: Stop;
  /** When the runner sent SIGTERM, so that a restart neither repeats it nor moves the end of the grace. */
  signalledAt?: number;
  end?: NodeEnd;
}

/** What has become of a job. */
export interface Progress {
  startedAt?: number;
  /** The kernel's count of out-of-memory kills when the job started. */
  oomKills?: number;
  terminated?: boolean;
  /** One per node. */
  nodes: NodeProgress[];
}

export interface Job {
  plan: Plan;
  progress: Progress;
  /** Why it has not started. */
  waitsFor?: string;
}

export function amountOf(container: Container, type: ResourceRequirement["type"]): number {
  return Number(container.resourceRequirements.find((requirement) => requirement.type === type)?.value ?? 0);
}

export function variableOf(container: Container | undefined, name: string): string | undefined {
  return container?.environment.find((variable) => variable.name === name)?.value;
}

/** The cards that a job holds. */
export function devicesOf(job: Job): number[] {
  return job.progress.nodes.flatMap((node) => node.devices);
}

export function hasEnded(job: Job): boolean {
  return job.progress.nodes.every((node) => node.end);
}

/** The DescribeJobs record of a job, or of one node of a multi-node job. */
export function describeJob(job: Job, nodeIndex?: number): JobDetail {
  const { plan, progress } = job;
  const mainNode = plan.multiNode?.mainNode ?? 0;
  const index = nodeIndex ?? mainNode;
  const end = nodeIndex !== undefined || hasEnded(job) ? progress.nodes[index]?.end : undefined;
  const started = progress.startedAt !== undefined;
  const jobId = nodeIndex === undefined ? plan.id : `${plan.id}#${nodeIndex}`;
  const liveStatus: JobStatus = started ? "RUNNING" : "RUNNABLE";
  const endStatus: JobStatus = end?.succeeded ? "SUCCEEDED" : "FAILED";
  const { pinned: _, ...planned } = plan.containers[index] ?? {};
  const container: ContainerDetail = {
    ...planned,
    exitCode: end?.exitCode,
    reason: end?.containerReason,
    logStreamName: started ? streamName(plan.id, index) : undefined,
  };
  const statusReason = end?.statusReason ?? (started ? undefined : job.waitsFor);
  const times = { startedAt: progress.startedAt, stoppedAt: end?.at };
  const { exitCode, reason, logStreamName } = container;
  const detail: JobDetail = {
    jobId,
    jobArn: localArn("batch", `job/${jobId}`),
    jobName: plan.name,
    jobQueue: plan.queue,
    jobDefinition: plan.definition,
    status: end ? endStatus : liveStatus,
    statusReason,
    createdAt: plan.createdAt,
    ...times,
    attempts: end && started ? [{ ...times, statusReason, container: { exitCode, reason, logStreamName } }] : [],
    parameters: plan.parameters,
    tags: plan.tags,
    timeout: plan.timeoutSeconds ? { attemptDurationSeconds: plan.timeoutSeconds } : undefined,
    isTerminated: progress.terminated,
  };
  if (!plan.multiNode) return { ...detail, container };
  if (nodeIndex !== undefined)
    return { ...detail, container, nodeDetails: { nodeIndex, isMainNode: index === mainNode } };
  // As on Batch, the parent has no container of its own: exit codes and logs are on its nodes and attempts.
  return { ...detail, nodeProperties: { numNodes: plan.containers.length, mainNode, nodeRangeProperties: [] } };
}

export function streamName(id: string, node: number): string {
  return `${id}/${node}`;
}
