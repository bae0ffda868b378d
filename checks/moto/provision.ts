import { Batch } from "@aws-sdk/client-batch";
import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { S3 } from "@aws-sdk/client-s3";
import { Scheduler } from "@aws-sdk/client-scheduler";
import { SFN } from "@aws-sdk/client-sfn";
import { SNS } from "@aws-sdk/client-sns";
import type { Deployment } from "../../test/aws-path/deployment.ts";

/** The one report in every log stream, between two ordinary lines. */
export const REPORT = '@slotwise {"acc": 0.9}';

export const CREDENTIALS = { accessKeyId: "dummy", secretAccessKey: "dummy" };

/** moto cannot deploy the stack, so this makes the template's resources one by one. The topic has no subscribers. */
export async function provision(aws: Deployment, endpoint: string, logStreams: string[]) {
  const { region, account } = aws.settings.aws;
  const config = { region, endpoint, credentials: CREDENTIALS };

  for (const { id, KeySchema, AttributeDefinitions, BillingMode } of aws.all("DynamoDB::Table")) {
    await new DynamoDB(config).createTable({ TableName: id, KeySchema, AttributeDefinitions, BillingMode });
  }
  for (const { Name } of aws.all("Scheduler::ScheduleGroup")) await new Scheduler(config).createScheduleGroup({ Name });
  for (const { TopicName } of aws.all("SNS::Topic")) await new SNS(config).createTopic({ Name: TopicName });
  for (const Bucket of [aws.settings.bucket, "team-models"]) {
    await new S3({ ...config, forcePathStyle: true }).createBucket({ Bucket });
  }
  for (const { StateMachineName, DefinitionString, RoleArn } of aws.all("StepFunctions::StateMachine")) {
    await new SFN(config).createStateMachine({
      name: StateMachineName,
      definition: DefinitionString,
      roleArn: RoleArn,
    });
  }

  const logs = new CloudWatchLogs(config);
  const logGroupName = aws.settings.jobLogGroup;
  await logs.createLogGroup({ logGroupName });
  for (const logStreamName of logStreams) {
    await logs.createLogStream({ logGroupName, logStreamName });
    const logEvents = ["first", REPORT, "second"].map((message) => ({ message, timestamp: Date.now() }));
    await logs.putLogEvents({ logGroupName, logStreamName, logEvents });
  }

  // moto has no service-linked role, and tells the service of a request by its signature's scope.
  await fetch(endpoint, {
    method: "POST",
    headers: { authorization: `AWS4-HMAC-SHA256 Credential=dummy/20270101/${region}/iam/aws4_request` },
    body: new URLSearchParams({ Action: "CreateRole", RoleName: "batch", AssumeRolePolicyDocument: "{}" }),
  });
  const batch = new Batch(config);
  const { computeEnvironmentArn } = await batch.createComputeEnvironment({
    computeEnvironmentName: "hosts",
    type: "UNMANAGED",
    state: "ENABLED",
    serviceRole: `arn:aws:iam::${account}:role/batch`,
  });
  for (const { JobQueueName, Priority } of aws.all("Batch::JobQueue")) {
    const computeEnvironmentOrder = [{ order: 1, computeEnvironment: computeEnvironmentArn }];
    await batch.createJobQueue({
      jobQueueName: JobQueueName,
      priority: Priority,
      state: "ENABLED",
      computeEnvironmentOrder,
    });
  }
}
