import { Stack } from "aws-cdk-lib";
import type { IConstruct } from "constructs";
import { SETTINGS_VARIABLE, type Settings } from "../shared/contract/settings.ts";
import type { Compute } from "./compute.ts";
import { type Config, settingError } from "./config.ts";
import type { JobRoles } from "./job-roles.ts";
import type { Messaging } from "./messaging.ts";
import type { Names } from "./names.ts";
import type { Network } from "./network.ts";
import type { Storage } from "./storage.ts";

/** How CDK spells a value that only CloudFormation will know. */
export const TOKEN = /\$\{Token\[[^\]]*\]\}/g;

const MOST_BYTES = 4_096;

/** In characters. `other` is a function's ARN, or an image. */
const LONGEST = { partition: 10, region: 14, account: 12, bucket: 63, functionName: 64, roleArn: 102, other: 120 };

interface Parts {
  config: Config;
  names: Names;
  storage: Storage;
  network: Network;
  compute: Compute;
  messaging: Messaging;
  roles: JobRoles;
  resolverNames: Record<string, string>;
}

export function settingsOf(parts: Parts): Settings {
  const { config, names, storage, network, compute, messaging, roles, resolverNames } = parts;
  const { partition, region, account } = Stack.of(storage);
  return {
    deployment: names.deployment,
    aws: { partition, region, account },
    stateTable: storage.stateTable.tableName,
    slotsTable: storage.slotsTable.tableName,
    stateMachineArn: names.stateMachineArn,
    reconcilerFunction: names.of("reconciler"),
    resolverArn: names.functionArn("resolver"),
    scheduleGroup: names.scheduleGroup,
    schedulerRoleArn: messaging.schedulerRole.roleArn,
    deadLetterArn: names.arn("sqs", names.deadLetters),
    topicArn: names.arn("sns", names.topic),
    jobRoleArn: roles.job.roleArn,
    executionRoleArn: roles.execution.roleArn,
    jobLogGroup: storage.jobLogs.logGroupName,
    bucket: storage.bucket.bucketName,
    outputRoot: `s3://${storage.bucket.bucketName}/outputs`,
    defaultImage: config.defaultImage,
    defaultParallel: 1,
    classes: compute.classes,
    resolvers: { ...config.resolvers, ...resolverNames },
    resolverTimeoutSeconds: config.resolverTimeout,
    shortestIntervalSeconds: 60,
    retentionSeconds: config.retentionDays * 86_400,
    hostProcesses: false,
    multiNodeObstacle: network.multiNodeObstacle,
  };
}

/** The Lambdas' variables. Too much would only fail half-way through a deployment, so it is refused here. */
export function lambdaVariables({ config, storage, resolverNames }: Parts, settings: Settings): Record<string, string> {
  const stack = Stack.of(storage);
  // CloudFormation joins the stack's name, the logical id (the path and 8 characters) and 13 random ones.
  const generatedName = ({ node }: IConstruct): number =>
    stack.stackName.length + node.path.length - stack.node.path.length + 23;
  const lengths = new Map([
    [settings.aws.partition, LONGEST.partition],
    [settings.aws.region, LONGEST.region],
    [settings.aws.account, LONGEST.account],
    [settings.bucket, LONGEST.bucket],
    [settings.jobRoleArn, LONGEST.roleArn],
    [settings.executionRoleArn, LONGEST.roleArn],
    [settings.schedulerRoleArn, LONGEST.roleArn],
    [settings.stateTable, generatedName(storage.stateTable)],
    [settings.slotsTable, generatedName(storage.slotsTable)],
    [settings.jobLogGroup, generatedName(storage.jobLogs)],
    ...Object.values(resolverNames).map((name) => [name, LONGEST.functionName] as const),
  ]);
  const filled = JSON.stringify(settings).replace(TOKEN, (token) => "x".repeat(lengths.get(token) ?? LONGEST.other));
  const others: Record<string, string> = config.monitoring ? {} : { POWERTOOLS_METRICS_DISABLED: "true" };
  // Lambda measures the variables as JSON, in which each of our quotes is escaped.
  const bytes = Buffer.byteLength(JSON.stringify({ [SETTINGS_VARIABLE]: filled, ...others }));
  if (bytes > MOST_BYTES) {
    const counts = `${settings.classes.length - 1} gpuClasses and ${Object.keys(settings.resolvers).length} resolvers`;
    throw settingError(
      `${counts} take up to ${bytes} bytes of the ${MOST_BYTES} that Lambda allows for variables. ` +
        "Remove some, or let one resolver serve several schedules.",
    );
  }
  return { [SETTINGS_VARIABLE]: stack.toJsonString(settings), ...others };
}
