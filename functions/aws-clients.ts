import type { Readable } from "node:stream";
import {
  BatchClient,
  DescribeComputeEnvironmentsCommand,
  DescribeJobDefinitionsCommand,
  DescribeJobQueuesCommand,
  DescribeJobsCommand,
  ListJobsCommand,
  RegisterJobDefinitionCommand,
  SubmitJobCommand,
  TerminateJobCommand,
} from "@aws-sdk/client-batch";
import { CloudWatchLogsClient, FilterLogEventsCommand, GetLogEventsCommand } from "@aws-sdk/client-cloudwatch-logs";
import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
} from "@aws-sdk/client-dynamodb";
import { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { GetObjectCommand, HeadObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import {
  CreateScheduleCommand,
  DeleteScheduleCommand,
  SchedulerClient,
  UpdateScheduleCommand,
} from "@aws-sdk/client-scheduler";
import { GetServiceQuotaCommand, ServiceQuotasClient } from "@aws-sdk/client-service-quotas";
import {
  DescribeExecutionCommand,
  SendTaskSuccessCommand,
  SFNClient,
  StartExecutionCommand,
} from "@aws-sdk/client-sfn";
import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import { GetQueueAttributesCommand, SQSClient } from "@aws-sdk/client-sqs";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { archiveKey, CHECKSUM_HEADER } from "../shared/contract/archive.ts";
import type { Settings } from "../shared/contract/settings.ts";
import type { Services } from "../shared/ports/services.ts";
import { type ClientOptions, timeouts } from "./aws-options.ts";
import { createPeerService } from "./peer-service.ts";

type Clients = Pick<
  Services,
  "dynamo" | "batch" | "sfn" | "scheduler" | "lambda" | "logs" | "sns" | "s3" | "peers" | "account"
>;

function lazy<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** Each service's calls, bound to the SDK. A client is made when it is first used. */
export function awsClients(
  settings: Pick<Settings, "aws" | "resolverTimeoutSeconds"> & { bucket?: string },
  options: ClientOptions = {},
): Clients {
  const { region } = settings.aws;
  const retried = (seconds: number) => ({ region, maxAttempts: 4, requestHandler: timeouts(seconds), ...options });
  // A connection kept open while the Lambda was frozen may be dead, and these calls get no second try.
  const once = (seconds: number) => ({
    region,
    maxAttempts: 1,
    requestHandler: { ...timeouts(seconds), httpsAgent: { keepAlive: false } },
    ...options,
  });

  const dynamo = lazy(() => new DynamoDBClient(retried(3)));
  const batch = lazy(() => new BatchClient(retried(5)));
  const submitter = lazy(() => new BatchClient(once(15)));
  const sfn = lazy(() => new SFNClient(retried(5)));
  const scheduler = lazy(() => new SchedulerClient(retried(5)));
  const notifier = lazy(() => new LambdaClient(once(5)));
  const caller = lazy(() => new LambdaClient(once(settings.resolverTimeoutSeconds + 2)));
  const logs = lazy(() => new CloudWatchLogsClient(retried(10)));
  const quotas = lazy(() => new ServiceQuotasClient(retried(3)));
  const sqs = lazy(() => new SQSClient({ ...retried(3), useQueueUrlAsEndpoint: false }));
  const sns = lazy(() => new SNSClient(retried(5)));
  const s3 = lazy(
    () => new S3Client({ ...retried(30), followRegionRedirects: true, forcePathStyle: options.endpoint !== undefined }),
  );

  return {
    dynamo: {
      getItem: (input) => dynamo().send(new GetItemCommand(input)),
      putItem: (input) => dynamo().send(new PutItemCommand(input)),
      updateItem: (input) => dynamo().send(new UpdateItemCommand(input)),
      deleteItem: (input) => dynamo().send(new DeleteItemCommand(input)),
      query: (input) => dynamo().send(new QueryCommand(input)),
      batchGetItem: (input) => dynamo().send(new BatchGetItemCommand(input)),
      batchWriteItem: (input) => dynamo().send(new BatchWriteItemCommand(input)),
    },
    batch: {
      submitJob: (input) => submitter().send(new SubmitJobCommand(input)),
      describeJobs: (input) => batch().send(new DescribeJobsCommand(input)),
      listJobs: (input) => batch().send(new ListJobsCommand(input)),
      terminateJob: (input) => batch().send(new TerminateJobCommand(input)),
      registerJobDefinition: (input) => batch().send(new RegisterJobDefinitionCommand(input)),
      describeJobDefinitions: (input) => batch().send(new DescribeJobDefinitionsCommand(input)),
    },
    sfn: {
      startExecution: (input) => sfn().send(new StartExecutionCommand(input)),
      describeExecution: (input) => sfn().send(new DescribeExecutionCommand(input)),
      sendTaskSuccess: (input) => sfn().send(new SendTaskSuccessCommand(input)),
    },
    scheduler: {
      createSchedule: (input) => scheduler().send(new CreateScheduleCommand(input)),
      updateSchedule: (input) => scheduler().send(new UpdateScheduleCommand(input)),
      deleteSchedule: (input) => scheduler().send(new DeleteScheduleCommand(input)),
    },
    lambda: {
      invoke: (input) => (input.InvocationType === "Event" ? notifier : caller)().send(new InvokeCommand(input)),
    },
    logs: {
      getLogEvents: (input) => logs().send(new GetLogEventsCommand(input)),
      filterLogEvents: (input) => logs().send(new FilterLogEventsCommand(input)),
    },
    account: {
      describeJobQueues: (input) => batch().send(new DescribeJobQueuesCommand(input)),
      describeComputeEnvironments: (input) => batch().send(new DescribeComputeEnvironmentsCommand(input)),
      getServiceQuota: (input) => quotas().send(new GetServiceQuotaCommand(input)),
      getQueueAttributes: (input) => sqs().send(new GetQueueAttributesCommand(input)),
    },
    peers: createPeerService({
      readsFiles: false,
      region,
      aws: options,
      async openArchive(sha256) {
        const { Body, ContentLength = 0 } = await s3().send(
          new GetObjectCommand({ Bucket: settings.bucket, Key: archiveKey(sha256) }),
        );
        return { stream: Body as Readable, bytes: ContentLength };
      },
    }),
    sns: { publish: (input) => sns().send(new PublishCommand(input)) },
    s3: {
      putObject: (input) => s3().send(new PutObjectCommand(input)),
      headObject: (input) => s3().send(new HeadObjectCommand(input)),
      presignPutObject: ({ expiresIn, ...input }) =>
        getSignedUrl(s3(), new PutObjectCommand(input), { expiresIn, unhoistableHeaders: new Set([CHECKSUM_HEADER]) }),
    },
  };
}
