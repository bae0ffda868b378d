import { Stack } from "aws-cdk-lib";
import type { Settings } from "../shared/contract/settings.ts";
import type { Compute } from "./compute.ts";
import type { Config } from "./config.ts";
import type { JobRoles } from "./job-roles.ts";
import type { Messaging } from "./messaging.ts";
import type { Names } from "./names.ts";
import type { Network } from "./network.ts";
import type { Storage } from "./storage.ts";

interface Parts extends Pick<Settings, "outputs" | "mounts" | "admins" | "partners"> {
  config: Config;
  names: Names;
  storage: Storage;
  network: Network;
  compute: Compute;
  messaging: Messaging;
  roles: { shared: JobRoles; groups: Record<string, JobRoles> };
}

export function settingsOf(parts: Parts): Settings {
  const { config, names, storage, network, compute, messaging, roles } = parts;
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
    ...roles.shared.identity,
    groupIdentities: Object.fromEntries(Object.entries(roles.groups).map(([group, own]) => [group, own.identity])),
    admins: parts.admins,
    partners: parts.partners,
    advertise: config.advertise,
    jobTags: config.costTags,
    jobLogGroup: storage.jobLogs.logGroupName,
    bucket: storage.bucket.bucketName,
    outputRoot: `s3://${storage.bucket.bucketName}/outputs`,
    outputs: parts.outputs,
    mounts: parts.mounts,
    defaultImage: config.defaultImage,
    defaultParallel: 1,
    classes: compute.classes,
    resolvers: config.resolvers,
    resolverTimeoutSeconds: config.resolverTimeout,
    shortestIntervalSeconds: 60,
    retentionSeconds: config.retentionDays * 86_400,
    hostProcesses: false,
    multiNodeObstacle: network.multiNodeObstacle,
  };
}
