import type * as Batch from "@aws-sdk/client-batch";
import type * as Logs from "@aws-sdk/client-cloudwatch-logs";
import type * as Dynamo from "@aws-sdk/client-dynamodb";
import type * as Lambda from "@aws-sdk/client-lambda";
import type * as S3 from "@aws-sdk/client-s3";
import type * as Scheduler from "@aws-sdk/client-scheduler";
import type * as Quotas from "@aws-sdk/client-service-quotas";
import type * as Sfn from "@aws-sdk/client-sfn";
import type * as Sns from "@aws-sdk/client-sns";
import type * as Sqs from "@aws-sdk/client-sqs";
import type { UploadTicket } from "../contract/api/upload-routes.ts";
import type { PeerAddress } from "../contract/schema/peer.ts";
import type { Settings } from "../contract/settings.ts";
import type { Log, Metric } from "../contract/telemetry.ts";
import type { CardReading, CardState } from "../rules/scheduling/card.ts";
import type { Store } from "./store.ts";

// The seam between the scheduler and AWS. Each method is the SDK operation of the same name, with its own request and
// response types, and fails with an error named as the SDK names it.

type Call<Input, Output> = (input: Input) => Promise<Output>;

export interface DynamoService {
  getItem: Call<Dynamo.GetItemInput, Dynamo.GetItemOutput>;
  putItem: Call<Dynamo.PutItemInput, Dynamo.PutItemOutput>;
  updateItem: Call<Dynamo.UpdateItemInput, Dynamo.UpdateItemOutput>;
  deleteItem: Call<Dynamo.DeleteItemInput, Dynamo.DeleteItemOutput>;
  query: Call<Dynamo.QueryInput, Dynamo.QueryOutput>;
  batchGetItem: Call<Dynamo.BatchGetItemInput, Dynamo.BatchGetItemOutput>;
  batchWriteItem: Call<Dynamo.BatchWriteItemInput, Dynamo.BatchWriteItemOutput>;
}

export interface BatchService {
  /** Never retried by the SDK: a repeat could start a second job. */
  submitJob: Call<Batch.SubmitJobRequest, Batch.SubmitJobResponse>;
  describeJobs: Call<Batch.DescribeJobsRequest, Batch.DescribeJobsResponse>;
  listJobs: Call<Batch.ListJobsRequest, Batch.ListJobsResponse>;
  terminateJob: Call<Batch.TerminateJobRequest, unknown>;
  registerJobDefinition: Call<Batch.RegisterJobDefinitionRequest, Batch.RegisterJobDefinitionResponse>;
  describeJobDefinitions: Call<Batch.DescribeJobDefinitionsRequest, Batch.DescribeJobDefinitionsResponse>;
}

export interface SfnService {
  startExecution: Call<Sfn.StartExecutionInput, Sfn.StartExecutionOutput>;
  describeExecution: Call<Sfn.DescribeExecutionInput, Sfn.DescribeExecutionOutput>;
  sendTaskSuccess: Call<Sfn.SendTaskSuccessInput, unknown>;
}

export interface SchedulerService {
  createSchedule: Call<Scheduler.CreateScheduleInput, Scheduler.CreateScheduleOutput>;
  updateSchedule: Call<Scheduler.UpdateScheduleInput, Scheduler.UpdateScheduleOutput>;
  deleteSchedule: Call<Scheduler.DeleteScheduleInput, unknown>;
}

export interface LambdaService {
  /** Never retried by the SDK: a repeat could call a user's resolver twice. */
  invoke: Call<
    Omit<Lambda.InvocationRequest, "Payload"> & { Payload: string },
    Omit<Lambda.InvocationResponse, "Payload"> & { Payload?: Uint8Array }
  >;
}

/** CloudWatch has only whole lines, each with a time. A file also gives parts of a line, and may not know the time. */
export interface LogEvent extends Logs.OutputLogEvent {
  /** Its line began in an earlier event. */
  continued?: boolean;
  /** Its line goes on in a later event. */
  unfinished?: boolean;
}

/** Beside CloudWatch's reply, what only a file can tell. */
export interface LogEvents extends Logs.GetLogEventsResponse {
  events?: LogEvent[];
  /** For now, nothing lies beyond this page in the direction of reading. */
  isLast?: boolean;
  lastWriteAt?: number;
}

export interface LogsService {
  getLogEvents: Call<Logs.GetLogEventsRequest, LogEvents>;
  filterLogEvents: Call<Logs.FilterLogEventsRequest, Logs.FilterLogEventsResponse>;
}

export interface SnsService {
  publish: Call<Sns.PublishInput, Sns.PublishResponse>;
}

export interface S3Service {
  putObject: Call<Omit<S3.PutObjectRequest, "Body"> & { Body: string }, unknown>;
  headObject: Call<S3.HeadObjectRequest, S3.HeadObjectOutput>;
  /** A URL that takes a PutObject of just this length and checksum, for `expiresIn` seconds. */
  presignPutObject: Call<
    { Bucket: string; Key: string; ContentLength: number; ChecksumSHA256: string; expiresIn: number },
    string
  >;
}

/** What the health check reads of the AWS account around a deployment. */
export interface AccountService {
  describeJobQueues: Call<Batch.DescribeJobQueuesRequest, Batch.DescribeJobQueuesResponse>;
  describeComputeEnvironments: Call<
    Batch.DescribeComputeEnvironmentsRequest,
    Batch.DescribeComputeEnvironmentsResponse
  >;
  getServiceQuota: Call<Quotas.GetServiceQuotaRequest, Quotas.GetServiceQuotaResponse>;
  getQueueAttributes: Call<Sqs.GetQueueAttributesRequest, Sqs.GetQueueAttributesResult>;
}

/** The cards of the one machine that jobs run on. Whoever frees one here has the reconciler dispatch `CARDS`. */
export interface MachineService {
  /** As last seen. Every dispatch asks, so this does no I/O. */
  cards(): CardState[];
  /** Asks afresh. By index, without the cards that `nvidia-smi` cannot tell of. */
  inspect(): Promise<Map<number, CardReading>>;
  /** Whether no program listens on this port. */
  canListen?(port: number): Promise<boolean>;
}

/** What the health check reads of a single machine's files. */
export interface StorageService {
  /** Why writes are refused, if they are. */
  failure(): string | undefined;
  hasTimer(name: string): boolean;
}

/** The way to other schedulers. It finds their credentials, and sends those to no address but the peer's. */
export interface PeerService {
  /** One try, bounded in time and size. It follows no redirect, and rejects with the cause if no answer comes. */
  send(
    peer: PeerAddress,
    request: { method: string; path: string; body?: string },
  ): Promise<{ status: number; body: string }>;
  /** Streams one of this scheduler's archives to where the peer's ticket says. */
  sendArchive(peer: PeerAddress, sha256: string, put: NonNullable<UploadTicket["put"]>): Promise<void>;
}

export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
}

export interface Services {
  settings: Settings;
  /** The tables on AWS. A single machine has a `store` in their place. */
  dynamo?: DynamoService;
  store?: Store;
  batch: BatchService;
  sfn: SfnService;
  scheduler: SchedulerService;
  lambda: LambdaService;
  logs: LogsService;
  sns: SnsService;
  s3: S3Service;
  peers: PeerService;
  /** A single machine has none. */
  account?: AccountService;
  /** AWS has none, because Batch finds the hosts. */
  machine?: MachineService;
  /** AWS has none, because it looks after its own. */
  storage?: StorageService;
  clock: Clock;
  /** In [0, 1). */
  random(): number;
  log: Log;
  count(metric: Metric, value: number): void;
}
