import type { IRole } from "aws-cdk-lib/aws-iam";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Settings } from "../shared/contract/settings.ts";
import type { FunctionName } from "./functions.ts";
import { allow } from "./job-roles.ts";
import type { Names } from "./names.ts";
import type { PeerReach } from "./peers.ts";
import type { Storage } from "./storage.ts";

/** What there is to reach. */
export interface Reach {
  names: Names;
  settings: Settings;
  storage: Storage;
  buckets: IBucket[];
  resolverArns: string[];
  peers: PeerReach;
}

type Duty = (role: IRole, reach: Reach) => void;

/** Whoever frees a slot also hands it on, so every Lambda can move any run forward. */
const advanceRuns: Duty = (role, { names, settings, storage }) => {
  const calls = ["GetItem", "PutItem", "UpdateItem", "DeleteItem", "Query", "BatchGetItem", "BatchWriteItem"];
  const tables = [storage.stateTable.tableArn, storage.slotsTable.tableArn];
  allow(
    role,
    calls.map((call) => `dynamodb:${call}`),
    tables,
  );
  allow(role, ["states:StartExecution", "states:SendTaskSuccess"], [names.stateMachineArn]);
  allow(role, ["batch:TerminateJob"], [names.arn("batch", "job/*")], {
    StringEquals: { "aws:ResourceTag/slotwise:deployment": names.deployment },
  });
  allow(role, ["sns:Publish"], [settings.topicArn]);
  allow(role, ["lambda:InvokeFunction"], [names.functionArn("reconciler"), names.functionArn("resolver")]);
};

/** The Lambdas for events leave that to a run's driver and the reconciler. */
const reachPeers: Duty = (role, { peers }) => {
  allow(role, ["secretsmanager:GetSecretValue"], peers.secrets);
  allow(role, ["sts:AssumeRole"], peers.roles);
};

const pollJobs: Duty = (role) => allow(role, ["batch:DescribeJobs", "batch:ListJobs"], ["*"]);

const checkDrivers: Duty = (role, { names }) => allow(role, ["states:DescribeExecution"], [names.executionsArn]);

const submitJobs: Duty = (role, { names, settings }) => {
  const definitions = names.arn("batch", `job-definition/${names.prefix}*`);
  const queues = names.arn("batch", `job-queue/${names.prefix}*`);
  const jobs = names.arn("batch", "job/*");
  allow(role, ["batch:SubmitJob"], [definitions, queues, jobs]);
  allow(role, ["batch:TagResource"], [definitions, queues]);
  allow(role, ["batch:TagResource"], [jobs], {
    StringEquals: { "aws:RequestTag/slotwise:deployment": names.deployment },
  });
  allow(role, ["batch:RegisterJobDefinition"], [definitions]);
  allow(role, ["batch:DescribeJobDefinitions"], ["*"]);
  for (const { jobRoleArn, executionRoleArn } of [settings, ...Object.values(settings.groupIdentities ?? {})]) {
    allow(role, ["iam:PassRole"], [jobRoleArn, executionRoleArn]);
  }
};

/** For timers and events, and for executions started by hand. The other Lambdas pass a firing on. */
const callResolvers: Duty = (role, { resolverArns }) => allow(role, ["lambda:InvokeFunction"], resolverArns);

/** The end of a run can pause its schedule, so this too falls to every Lambda. */
const keepSchedules: Duty = (role, { names, settings }) => {
  const schedules = names.arn("scheduler", `schedule/${names.scheduleGroup}/*`);
  allow(role, ["scheduler:CreateSchedule", "scheduler:UpdateSchedule", "scheduler:DeleteSchedule"], [schedules]);
  allow(role, ["iam:PassRole"], [settings.schedulerRoleArn], {
    StringEquals: { "iam:PassedToService": "scheduler.amazonaws.com" },
  });
};

const readJobLogs: Duty = (role, { storage }) => void storage.jobLogs.grant(role, "logs:GetLogEvents");

const readReports: Duty = (role, { storage }) => void storage.jobLogs.grant(role, "logs:FilterLogEvents");

const saveJobLogs: Duty = (role, { storage, buckets }) => {
  allow(role, ["s3:PutObject"], [storage.bucket.arnForObjects("logs/*"), storage.bucket.arnForObjects("outputs/*")]);
  for (const bucket of buckets) {
    allow(role, ["s3:PutObject"], [bucket.arnForObjects("*")]);
    bucket.encryptionKey?.grantEncrypt(role);
  }
};

/** Wherever a run is admitted. Without ListBucket, S3 answers 403 for an archive that is merely missing. */
const findUploads: Duty = (role, { storage }) => {
  allow(role, ["s3:GetObject"], [storage.bucket.arnForObjects("uploads/*")]);
  allow(role, ["s3:ListBucket"], [storage.bucket.bucketArn]);
};

/** A presigned URL acts as the role that signed it. */
const takeUploads: Duty = (role, { storage }) =>
  allow(role, ["s3:PutObject"], [storage.bucket.arnForObjects("uploads/*")]);

const useOutputs: Duty = (role, { settings: { outputs } }) =>
  allow(role, ["lambda:InvokeFunction"], outputs ? [outputs.function] : []);

const checkHealth: Duty = (role, { settings }) => {
  allow(role, ["batch:DescribeJobQueues", "batch:DescribeComputeEnvironments", "servicequotas:GetServiceQuota"], ["*"]);
  allow(role, ["sqs:GetQueueAttributes"], [settings.deadLetterArn]);
};

const OWN_DUTIES: Record<FunctionName, Duty[]> = {
  api: [pollJobs, readJobLogs, checkHealth, takeUploads, findUploads, useOutputs, reachPeers],
  resolver: [callResolvers, findUploads],
  "run-step": [callResolvers, pollJobs, readJobLogs, readReports, submitJobs, findUploads, useOutputs, reachPeers],
  "job-events": [pollJobs, readReports],
  reports: [],
  reconciler: [pollJobs, checkDrivers, readJobLogs, readReports, saveJobLogs, findUploads, reachPeers],
  declarations: [findUploads, reachPeers],
};

export function grantDuties(name: FunctionName, role: IRole, reach: Reach): void {
  for (const duty of [advanceRuns, keepSchedules, ...OWN_DUTIES[name]]) duty(role, reach);
}
