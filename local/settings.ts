import { join } from "node:path";
import type { Outputs, Settings, UploadFolders } from "../shared/contract/settings.ts";
import { LOCAL_AWS, localArn } from "./aws-event.ts";
import { type Machine, queuesOf } from "./capacity.ts";

export interface SettingsOptions {
  home: string;
  machine: Machine;
  resolverNames?: string[];
  resolverTimeoutSeconds?: number;
  retentionSeconds?: number;
  graceSeconds?: number;
  /** Absolute paths, by name. */
  mounts?: Record<string, string>;
  advertise?: string;
}

export const DEFAULT_RESOLVER_TIMEOUT_SECONDS = 30;
const DEFAULT_GRACE_SECONDS = 30;
const DEFAULT_RETENTION_SECONDS = 90 * 86_400;

/** A user's resolver is the function of this name followed by its own. */
export const USER_RESOLVER_PREFIX = "user-resolver:";

/** Only the DynamoDB adapter asks for these. */
export const TABLE_NAMES = { stateTable: "slotwise-state", slotsTable: "slotwise-slots" } as const;

const BUCKET = "files";

/** Holds a folder for each bucket. */
export function objectsFolder(home: string): string {
  return join(home, "objects");
}

export function localSettings(
  options: SettingsOptions,
): Settings & { uploadFolders: UploadFolders; graceSeconds: number; outputs: Outputs } {
  const { home, machine, resolverNames = [], mounts = {} } = options;
  const outputRoot = join(home, "output");
  return {
    deployment: "local",
    aws: LOCAL_AWS,
    ...TABLE_NAMES,
    stateMachineArn: localArn("states", "stateMachine:slotwise"),
    reconcilerFunction: localArn("lambda", "function:reconciler"),
    resolverArn: localArn("lambda", "function:resolver"),
    scheduleGroup: "slotwise",
    schedulerRoleArn: localArn("iam", "role/scheduler"),
    deadLetterArn: localArn("sqs", "dead-letters"),
    topicArn: localArn("sns", "notifications"),
    jobRoleArn: localArn("iam", "role/job"),
    executionRoleArn: localArn("iam", "role/execution"),
    jobLogGroup: "jobs",
    bucket: BUCKET,
    uploadFolders: { bucket: join(objectsFolder(home), BUCKET), copies: join(home, "copies") },
    outputRoot,
    outputs: { path: outputRoot, function: localArn("lambda", "function:outputs") },
    mounts: Object.fromEntries(Object.entries(mounts).map(([name, path]) => [name, { path }])),
    defaultImage: "host",
    defaultParallel: Math.max(1, machine.gpus.length),
    classes: queuesOf(machine).map((queue) => queue.computeClass),
    resolvers: Object.fromEntries(resolverNames.map((name) => [name, USER_RESOLVER_PREFIX + name])),
    resolverTimeoutSeconds: options.resolverTimeoutSeconds ?? DEFAULT_RESOLVER_TIMEOUT_SECONDS,
    // The runner has a job on disk before it answers, so none turns up late.
    submitWindowSeconds: 3,
    graceSeconds: options.graceSeconds ?? DEFAULT_GRACE_SECONDS,
    shortestIntervalSeconds: 1,
    retentionSeconds: options.retentionSeconds ?? DEFAULT_RETENTION_SECONDS,
    hostProcesses: true,
    advertise: options.advertise,
  };
}
