import { allows, arn } from "../infra/synthesise.ts";

/** One SDK call, such as "batch.submitJob", and the Lambda that made it. */
export interface Call {
  lambda: string;
  operation: string;
  input: any;
  output?: any;
  /** The name of the error that it failed with. */
  error?: string;
  /** Its place among the answers. Calls that overlap may take effect in another order than they were made in. */
  answered?: number;
}

export type Need = [action: string, resource: string, keys?: Record<string, string>];

const prefixed = (prefix, tags = {}) =>
  Object.fromEntries(Object.entries<string>(tags).map(([key, value]) => [`${prefix}/${key}`, value]));

const IAM_PREFIXES = { dynamo: "dynamodb", sfn: "states" };
const ACTIONS = {
  "lambda.invoke": "lambda:InvokeFunction",
  "s3.headObject": "s3:GetObject",
  "s3.presignPutObject": "s3:PutObject",
  "account.describeJobQueues": "batch:DescribeJobQueues",
  "account.describeComputeEnvironments": "batch:DescribeComputeEnvironments",
  "account.getServiceQuota": "servicequotas:GetServiceQuota",
  "account.getQueueAttributes": "sqs:GetQueueAttributes",
};

/** Every bundle holds the whole executor, so what counts is which of its methods the rest calls. */
const EXECUTOR_METHODS = {
  "batch.submitJob": ["prepare"],
  "batch.registerJobDefinition": ["prepare"],
  "batch.describeJobDefinitions": ["prepare"],
  "batch.listJobs": ["findByName"],
  "batch.describeJobs": ["observe"],
  "batch.terminateJob": ["stop"],
  "logs.filterLogEvents": ["readReports"],
  "logs.getLogEvents": ["readLog", "readLogEnd", "tailLog", "lastOutputAt"],
};

/** The text by which a bundle shows that it can make this call. */
export function callSitesOf(operation): string[] {
  return EXECUTOR_METHODS[operation]?.map((method) => `.executor.${method}(`) ?? [`.${operation.split(".")[1]}(`];
}

export function actionOf(operation) {
  const [service, method] = operation.split(".");
  return ACTIONS[operation] ?? `${IAM_PREFIXES[service] ?? service}:${method[0].toUpperCase()}${method.slice(1)}`;
}

/** What IAM checks for a call. `calls` tells the tags of a job, and `settings` the state machine behind a token. */
export function needsOf({ operation, input }: Call, calls: Call[], settings): Need[] {
  const action = actionOf(operation);
  const table = (name): Need => [action, arn("dynamodb", `table/${name}`)];
  const schedule = (): Need => [action, arn("scheduler", `schedule/${input.GroupName ?? "default"}/${input.Name}`)];
  if (operation.startsWith("dynamo."))
    return (input.TableName ? [input.TableName] : Object.keys(input.RequestItems)).map(table);

  switch (operation) {
    case "batch.submitJob": {
      const keys = prefixed("aws:RequestTag", input.tags);
      // A bare name has been seen checked both with and without its revision.
      const definitions = ["", ":1"].map((revision) => `job-definition/${input.jobDefinition}${revision}`);
      return [...definitions, `job-queue/${input.jobQueue}`, "job/new"].flatMap((resource) =>
        [action, ...(input.tags ? ["batch:TagResource"] : [])].map(
          (each): Need => [each, arn("batch", resource), keys],
        ),
      );
    }
    case "batch.terminateJob": {
      const submit = calls.find((call) => call.operation === "batch.submitJob" && call.output?.jobId === input.jobId);
      return [[action, arn("batch", `job/${input.jobId}`), prefixed("aws:ResourceTag", submit?.input.tags)]];
    }
    case "batch.registerJobDefinition": {
      const definition = arn("batch", `job-definition/${input.jobDefinitionName}`);
      const roles = containersOf(input).flatMap((container) => [container.jobRoleArn, container.executionRoleArn]);
      return [
        [action, definition],
        ...(input.tags ? [["batch:TagResource", definition] as Need] : []),
        ...roles.map((role): Need => ["iam:PassRole", role]),
      ];
    }
    case "batch.describeJobs":
    case "batch.listJobs":
    case "batch.describeJobDefinitions":
    case "account.describeJobQueues":
    case "account.describeComputeEnvironments":
    case "account.getServiceQuota":
      return [[action, "*"]];
    case "account.getQueueAttributes":
      return [[action, arn("sqs", input.QueueUrl.split("/").at(-1))]];
    case "sfn.startExecution":
      return [[action, input.stateMachineArn]];
    case "sfn.describeExecution":
      return [[action, input.executionArn]];
    case "sfn.sendTaskSuccess":
      return [[action, settings.stateMachineArn]];
    case "scheduler.createSchedule":
    case "scheduler.updateSchedule":
      return [schedule(), ["iam:PassRole", input.Target.RoleArn, { "iam:PassedToService": "scheduler.amazonaws.com" }]];
    case "scheduler.deleteSchedule":
      return [schedule()];
    case "lambda.invoke": {
      const name = input.FunctionName;
      return [[action, name.startsWith("arn:") ? name : arn("lambda", `function:${name}`)]];
    }
    case "logs.getLogEvents":
      return [[action, arn("logs", `log-group:${input.logGroupName}:log-stream:${input.logStreamName}`)]];
    case "logs.filterLogEvents":
      return [[action, arn("logs", `log-group:${input.logGroupName}:log-stream:`)]];
    case "sns.publish":
      return [[action, input.TopicArn]];
    case "s3.headObject":
      // Without the second, a missing object is answered as a forbidden one.
      return [
        [action, `arn:aws:s3:::${input.Bucket}/${input.Key}`],
        ["s3:ListBucket", `arn:aws:s3:::${input.Bucket}`],
      ];
    case "s3.presignPutObject":
    case "s3.putObject":
      return [[action, `arn:aws:s3:::${input.Bucket}/${input.Key}`]];
    default:
      throw new Error(`Say in test/aws-path/permissions.ts what IAM checks for ${operation}.`);
  }
}

export function containersOf(definition) {
  return (
    definition.nodeProperties?.nodeRangeProperties.map((range) => range.container) ?? [definition.containerProperties]
  );
}

/** What the roles would refuse of these calls, one line for each. */
export function denials(calls: Call[], roleOf: (lambda: string) => object[], settings, history = calls): string[] {
  const asked = new Map<string, boolean>();
  for (const call of calls) {
    for (const need of needsOf(call, history, settings)) {
      const line = `${call.lambda} ${JSON.stringify(need)}`;
      if (!asked.has(line)) asked.set(line, allows(roleOf(call.lambda), ...need));
    }
  }
  return [...asked].flatMap(([line, isAllowed]) => (isAllowed ? [] : [line]));
}
