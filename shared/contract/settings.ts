/** One size of host: what a job can have of it (memory is MiB), and its On-Demand US dollars an hour. */
export type HostSize = [gpus: number, cpus: number, memory: number, hourlyPrice?: number, instanceType?: string];

/** One kind of capacity, with its Batch queues. Among classes that fit a job at the same price, the first wins. */
export interface ComputeClass {
  name: string;
  /** What `gpuType` matches, besides `name`. */
  gpuType?: string;
  /** Nominal MiB per GPU; 0 for a class without GPUs. */
  gpuMemory: number;
  /** Smallest first. */
  hosts: HostSize[];
  /** MiB. */
  disk: number;
  /** For hosts without a price of their own: US dollars an hour per GPU, or per CPU in a class without GPUs. */
  hourlyPrice?: number;
  /** The most CPUs that its hosts have at once. Without it, the nodes of a job share one host. */
  maxCpus?: number;
  /** Whether its hosts have `SCRATCH_FOLDER`. */
  scratch?: boolean;
  /** How many Elastic Fabric Adapters each host has. */
  efaDevices?: number;
  /** Where jobs are host processes: the indexes of the GPUs that it draws on. */
  devices?: number[];
  queue: string;
  spotQueue?: string;
  /** The Spot price ceiling, in percent of On-Demand. */
  spotCeiling?: number;
}

/** Where a machine keeps the bucket's files, and its jobs' copies of archives. */
export interface UploadFolders {
  bucket: string;
  copies: string;
}

/** A folder that jobs see at `path`. Where they are containers, it comes from `efs` or from the host. */
export interface Mount {
  path: string;
  readOnly?: boolean;
  efs?: { fileSystemId: string; accessPointId?: string; rootDirectory?: string };
  hostPath?: string;
}

/** The folder that holds every run's `SLOTWISE_OUTPUT_DIR`. */
export interface Outputs extends Mount {
  /** The one Lambda that can reach it. */
  function: string;
}

/** What a job acts as, and what starts it. */
export interface JobIdentity {
  jobRoleArn: string;
  executionRoleArn: string;
  /** The ARNs of logins, by the host of their registry. */
  registryCredentials?: Record<string, string>;
}

/** What the handlers know about the deployment that they are part of. */
export interface Settings extends JobIdentity {
  /** Tells this deployment's jobs and executions from another's in the same account. */
  deployment: string;
  /** Completes the short forms of secret references. */
  aws: { partition: string; region: string; account: string };
  stateTable: string;
  slotsTable: string;
  stateMachineArn: string;
  /** Invoked asynchronously with `ReconcilerEvent` for work that is too long for a request. */
  reconcilerFunction: string;
  /** The target of every schedule. */
  resolverArn: string;
  scheduleGroup: string;
  schedulerRoleArn: string;
  deadLetterArn: string;
  topicArn: string;
  /** The groups whose jobs do not get the deployment's own identity. */
  groupIdentities?: Record<string, JobIdentity>;
  /** Patterns of the callers who are admins whatever the list of users says. */
  admins?: string[];
  /** The ARNs of the roles that other accounts assume. Each counts only as a user whose `iam` has that very role. */
  partners?: string[];
  jobTags?: Record<string, string>;
  jobLogGroup: string;
  /** Holds uploads. */
  bucket: string;
  /** Without these, jobs fetch their uploads from S3. */
  uploadFolders?: UploadFolders;
  /** A run's `SLOTWISE_OUTPUT` lies under this. */
  outputRoot: string;
  /** A deployment may do without. */
  outputs?: Outputs;
  /** By the name that a run asks for. */
  mounts?: Record<string, Mount>;
  defaultImage: string;
  /** The size of the group `default` until somebody sets it. */
  defaultParallel: number;
  classes: ComputeClass[];
  /** Users' resolvers: the name that schedules use, and the function to invoke. */
  resolvers: Record<string, string>;
  /** How long a user's resolver may take. The Lambdas that call one must be allowed 30 s more. */
  resolverTimeoutSeconds: number;
  /** How long after a submit its job may still turn up, when the reply was lost. The default is 180. */
  submitWindowSeconds?: number;
  /** Between SIGTERM and SIGKILL, for a run that names no grace. The default is Batch's, which cannot be changed. */
  graceSeconds?: number;
  /** The shortest `every` that the timers can keep. */
  shortestIntervalSeconds: number;
  /** Ended runs and past firings are removed after this long; 0 keeps them. */
  retentionSeconds: number;
  /** Whether jobs are processes on the submitter's machine, which can use its folders, files and devices. */
  hostProcesses: boolean;
  /** Where jobs are host processes: the address at which other machines reach them. The default is loopback. */
  advertise?: string;
  /** Why multi-node jobs cannot run here, if they cannot. */
  multiNodeObstacle?: string;
}

/** What the host names of AWS's services end in. */
export function awsDomain({ partition }: Settings["aws"]): string {
  return partition === "aws-cn" ? "amazonaws.com.cn" : "amazonaws.com";
}

/** What a Lambda needs to reach the state table, and which of the settings stored there are its own. */
export interface SettingsPointer
  extends Pick<Settings, "deployment" | "aws" | "stateTable" | "resolverTimeoutSeconds"> {
  version: string;
}

/** The one variable that a Lambda reads: its `SettingsPointer`, as JSON. */
export const SETTINGS_ITEM_VARIABLE = "SLOTWISE_SETTINGS_ITEM";

/** A host's local disks, there and in its jobs. */
export const SCRATCH_FOLDER = "/scratch";

/** Where the output file system is, in jobs and in its Lambda. Lambda mounts only directly under `/mnt`. */
export const OUTPUTS_FOLDER = "/mnt/slotwise-outputs";

/** S3 calls address a file on the machine as this bucket, with the absolute path as the key. */
export const HOST_FILES_BUCKET = "_host";
