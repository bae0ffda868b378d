import { Token } from "aws-cdk-lib";
import * as z from "zod";
import { bounds } from "../shared/contract/bounds.ts";
import { messageOf } from "../shared/contract/errors.ts";
import {
  integer,
  listOf,
  matching,
  nameKey,
  partKey,
  price,
  scalar,
  size,
  toggle,
} from "../shared/contract/schema/fields.ts";
import { parse } from "../shared/contract/schema/parse.ts";
import { EXTERNAL_ID, HOST } from "../shared/contract/schema/peer.ts";
import { IAM_PATTERN } from "../shared/contract/schema/user.ts";
import { parseDuration } from "../shared/contract/units.ts";
import { certificatesIn } from "../shared/rules/peers/certificates.ts";
import { mountClash } from "../shared/rules/spec/folders.ts";
import type { JobAccessProps, SlotwiseProps } from "./props.ts";

/** A resolver only picks a task, and this keeps run-step's timeout well inside the state machine's. */
const LONGEST_RESOLVER_SECONDS = 120;

/** IAM allows a role 10 KB of policy, and every Lambda's names each peer's credentials. */
const MOST_PEER_GRANTS = 20;

/** Text that matches, or a value that only CloudFormation will know. */
function reference(pattern: RegExp, expected: string) {
  return scalar(expected, z.string(), (value) =>
    Token.isUnresolved(value) || pattern.test(value.trim()) ? value.trim() : undefined,
  );
}

const script = z.string().regex(/\S/, "expected a shell script");
const reservationId = reference(/^cr-[\da-f]+$/, "a reservation's id such as cr-0a1b2c3d");
const keyArn = reference(/^arn:aws[\w-]*:kms:[\w-]+:\d{12}:key\/[\w-]+$/, "a KMS key or its ARN, not an alias");

const tagValue = reference(/^[\p{L}\p{N} _.:/=+@-]{0,256}$/u, "up to 256 letters, digits, spaces and _.:/=+-@");
const tagKey = z
  .string()
  .regex(/^[\p{L}\p{N} _.:/=+@-]{1,128}$/u, "expected a tag key of up to 128 letters, digits, spaces and _.:/=+-@");

function atMost(most: number) {
  return [(map: object) => Object.keys(map).length <= most, `expected at most ${most}`] as const;
}

const classFields = {
  maxvCpus: integer(1, 1_000_000),
  spot: toggle,
  spotCeiling: integer(1, 100),
  hourlyPrice: price,
  // EBS's own limit is 16 TB, and the system takes a part of the volume.
  disk: size.refine((mebibytes) => mebibytes <= 15 * 1024 ** 2, "expected at most 15TB"),
  ami: reference(/^ami-[\da-f]+$/, "an AMI's id such as ami-0a1b2c3d"),
  userData: script,
  zone: integer(1, 16),
  placementGroup: toggle,
};

const gpuClassSchema = z
  .strictObject({
    ...classFields,
    instanceFamilies: listOf(
      matching(/^[a-z][a-z\d-]*(\.[a-z\d-]+)?$/, "an EC2 family such as g5, or a size such as g5.xlarge"),
      50,
    ).refine((families) => families.length > 0, "expected at least one family"),
    gpuMemory: size,
    hosts: z
      .array(
        z.strictObject({ gpus: integer(1, 64), cpus: integer(1, 4096), memory: size, hourlyPrice: price.optional() }),
      )
      .min(1, "expected at least one host"),
    scratch: toggle,
    efa: toggle,
    capacityReservation: reservationId,
    capacityBlock: reservationId,
  })
  .partial();

const className = z
  .string()
  .regex(/^[a-z][a-z\d-]{0,23}$/, "expected a class name of up to 24 lower-case letters, digits and '-'")
  .refine((name) => name !== "cpu" && !name.endsWith("-spot"), "a GPU class cannot be named cpu or end in -spot");

const jobAccessSchema = z.strictObject({
  buckets: listOf(reference(/^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/, "the name of a bucket, without s3://"), 20).default([]),
  secrets: listOf(
    reference(
      /^(arn:aws[\w-]*:(secretsmanager|ssm):[\w-]+:\d{12}:|secretsmanager:|ssm:)\S+$/,
      "an ARN, secretsmanager:NAME or ssm:/PATH",
    ),
    30,
  ).default([]),
  registryCredentials: z
    .record(
      z.string().regex(/^[a-z\d.-]+(:\d+)?$/, "expected a registry's host, such as ghcr.io or docker.io"),
      reference(/^arn:aws[\w-]*:secretsmanager:[\w-]+:\d{12}:secret:[^\s:*]+$/, "the ARN of a Secrets Manager secret"),
    )
    .refine(...atMost(10))
    .default({}),
});

const subnetIds = listOf(reference(/^subnet-[\da-f]+$/, "a subnet id such as subnet-0a1b2c3d"), 16).refine(
  (ids) => ids.length > 0,
  "expected at least one subnet",
);

const mountSchema = z
  .strictObject({
    efs: reference(/^fs-[\da-f]+$/, "an EFS file system's id such as fs-0a1b2c3d"),
    accessPoint: reference(/^fsap-[\da-f]+$/, "an access point's id such as fsap-0a1b2c3d"),
    lustre: reference(/^[\w.-]+@tcp:\/[\w-]+$/, "DNS_NAME@tcp:/MOUNT_NAME"),
    path: matching(/^(\/(?!\.\.?(\/|$))[\w.-]+)+$/, "a folder such as /datasets, of letters, digits and _.-"),
    readOnly: toggle,
    securityGroupId: reference(/^sg-[\da-f]+$/, "a security group's id such as sg-0a1b2c3d"),
  })
  .partial()
  .refine(({ efs, lustre }) => !efs !== !lustre, "expected either efs or lustre")
  .refine(
    ({ accessPoint, efs, path }) => !accessPoint || (efs && !path),
    "accessPoint goes with efs, and has its own path",
  );

const SECRET = "(arn:aws[\\w-]*:secretsmanager:[\\w-]+:\\d{12}:secret:|secretsmanager:)?[\\w/+=.@-]+";
const ROLE = "arn:aws[\\w-]*:iam::\\d{12}:role/[\\w/+=,.@-]*";
const externalId = reference(EXTERNAL_ID, "an external id of 2 to 1224 letters, digits and _+=,.@:/-");

const peerSchema = z
  .strictObject({
    url: reference(/^https:\/\/[^\s@?#]+$/, "an https:// URL"),
    tokenSecret: reference(new RegExp(`^${SECRET}$`), "a secret's name or whole ARN").optional(),
    roleArn: reference(new RegExp(`^${ROLE}$`), "the ARN of an IAM role").optional(),
    externalId: externalId.optional(),
    ca: z
      .string()
      .transform((text, context) => {
        try {
          return certificatesIn("the text", text);
        } catch (error) {
          context.addIssue(messageOf(error));
          return z.NEVER;
        }
      })
      .optional(),
  })
  .refine(({ tokenSecret, roleArn }) => !tokenSecret !== !roleArn, "expected either tokenSecret or roleArn")
  .refine(({ roleArn, externalId }) => roleArn || !externalId, "externalId goes with roleArn");

const partnerSchema = z.strictObject({
  account: reference(
    /^(\d{12}|arn:aws[\w-]*:iam::\d{12}:(role|user)\/[\w/+=,.@-]+)$/,
    "an account's 12 digits, or the ARN of one role or user",
  ),
  externalId,
  wholeRuns: toggle.default(false),
});

const configSchema = z.strictObject({
  vpcId: reference(/^vpc-[\da-f]+$/, "a VPC id such as vpc-0a1b2c3d").optional(),
  subnetIds: subnetIds.optional(),
  outputFileSystem: toggle.optional(),
  outputSubnetIds: subnetIds.optional(),
  mounts: z
    .record(partKey, mountSchema)
    .refine(...atMost(8))
    .default({}),
  publicSubnets: toggle.optional(),
  natGateways: integer(0, 3).optional(),
  zones: integer(2, 6).optional(),
  gpuClasses: z.record(className, gpuClassSchema).optional(),
  cpuClass: z.strictObject(classFields).partial().default({}),
  hostPrices: z.record(z.string(), price).default({}),
  hostRefresh: tagValue.optional(),
  userData: script.optional(),
  // Batch fails a job that has more than 50 tags, and both it and Slotwise add some.
  costTags: z
    .record(tagKey.regex(/^(?!aws:|slotwise:|Name$)/i, "Name, aws:… and slotwise:… are reserved"), tagValue)
    .refine(...atMost(30))
    .default({}),
  queueTags: z
    .record(tagKey, tagValue)
    .refine(...atMost(50))
    .default({}),
  kmsKey: keyArn.optional(),
  diskKmsKey: keyArn.optional(),
  deletionProtection: toggle.default(false),
  defaultImage: reference(/^\w[\w./:@-]{0,254}$/, "an image name such as pytorch/pytorch:latest").default(
    "public.ecr.aws/docker/library/python:3.13",
  ),
  ...jobAccessSchema.shape,
  // IAM allows a role 10 KB of policy, and run-step's names both roles of each group.
  groupRoles: z
    .record(nameKey, jobAccessSchema)
    .refine(...atMost(25))
    .default({}),
  resolvers: z
    .record(
      nameKey,
      reference(/^arn:aws[\w-]*:lambda:[\w-]+:\d{12}:function:[\w:$-]+$/, "a Lambda function or its ARN"),
    )
    .default({}),
  resolverTimeout: scalar(`a duration from 1s to ${LONGEST_RESOLVER_SECONDS}s`, z.number(), (text) => {
    const seconds = parseDuration(text) ?? 0;
    return seconds >= 1 && seconds <= LONGEST_RESOLVER_SECONDS ? Math.ceil(seconds) : undefined;
  }).default(60),
  admins: listOf(
    reference(IAM_PATTERN, "the ARN of an IAM user, role or session, in which * stands for any text"),
    20,
  ).default([]),
  peers: z
    .record(nameKey, peerSchema)
    .refine(...atMost(MOST_PEER_GRANTS))
    .optional(),
  peerSecrets: listOf(
    reference(new RegExp(`^${SECRET}\\*?$`), "a secret's name or ARN, which may end in *"),
    10,
  ).default([]),
  peerRoles: listOf(reference(new RegExp(`^${ROLE}\\*?$`), "the ARN of an IAM role, which may end in *"), 10).default(
    [],
  ),
  // A stack's output is named after each, in letters and digits.
  partners: z
    .record(
      z.string().regex(/^[a-z][a-z\d]{0,31}$/, "expected a name of up to 32 lower-case letters and digits"),
      partnerSchema,
    )
    .refine(...atMost(bounds.peers))
    .default({}),
  advertise: reference(HOST, "a host name or an IP address").optional(),
  notifyEmail: listOf(reference(/^[^\s@]+@[^\s@]+\.[^\s@]+$/, "an email address"), 20).default([]),
  retentionDays: integer(0, 3653).default(90),
  retainData: toggle.default(true),
  monitoring: toggle.default(true),
  // `declarations.ts` checks these, against the schema of an `apply` file.
  groups: z.unknown().optional(),
  limits: z.unknown().optional(),
  tasks: z.unknown().optional(),
  schedules: z.unknown().optional(),
  users: z.unknown().optional(),
  policy: z.unknown().optional(),
  budgets: z.unknown().optional(),
});

/** The props, checked and with their defaults. Sizes are MiB and durations are seconds. */
export type Config = z.output<typeof configSchema>;
export type JobAccessConfig = z.output<typeof jobAccessSchema>;
export type GpuClassConfig = z.output<typeof gpuClassSchema>;

export function settingError(message: string): Error {
  return new Error(`Slotwise settings: ${message}`);
}

export function checked<T extends z.ZodType>(schema: T, input: unknown): z.output<T> {
  try {
    return parse(schema, input);
  } catch (error) {
    throw settingError(messageOf(error));
  }
}

/** Props may come from `cdk.json`, so nothing about their types is taken on trust. */
export function readConfig(props: SlotwiseProps): Config {
  const config = checked(configSchema, {
    ...withBucketNames(props),
    groupRoles: mapValues(props.groupRoles, withBucketNames),
    resolvers: mapValues(props.resolvers, (fn) => attributeOf(fn, "functionArn")),
    kmsKey: attributeOf(props.kmsKey, "keyArn"),
    diskKmsKey: attributeOf(props.diskKmsKey, "keyArn"),
  });
  // Nothing here can see whether somebody's own VPC suits EFS, and where it does not, no job would start after an upgrade.
  config.outputFileSystem ??= !config.vpcId || config.outputSubnetIds !== undefined;
  if (config.subnetIds && !config.vpcId) throw settingError("subnetIds: also set vpcId, the VPC that they are in");
  if (config.publicSubnets && !config.subnetIds)
    throw settingError("publicSubnets: this describes subnetIds; set both");
  if (config.outputSubnetIds && !(config.vpcId && config.outputFileSystem))
    throw settingError(
      "outputSubnetIds: this is for the output file system in a VPC of your own; set vpcId, or drop it",
    );
  const clash = mountClash(Object.keys(config.mounts));
  if (clash) throw settingError(`mounts: ${clash}`);
  if (config.natGateways && config.vpcId) throw settingError("natGateways: this is for a new VPC; drop it or vpcId");
  if (config.zones && config.vpcId) throw settingError("zones: this is for a new VPC; drop it or vpcId");
  if (config.deletionProtection && !config.retainData)
    throw settingError("deletionProtection: this keeps the data, and retainData: false deletes it; drop one");
  return config;
}

function withBucketNames<T extends JobAccessProps>(access: T): T | object {
  const buckets = access?.buckets;
  return Array.isArray(buckets)
    ? { ...access, buckets: buckets.map((each) => attributeOf(each, "bucketName")) }
    : access;
}

function mapValues<T>(map: Record<string, T> | undefined, change: (value: T) => unknown): unknown {
  if (map?.constructor !== Object) return map;
  return Object.fromEntries(Object.entries(map).map(([name, value]) => [name, change(value)]));
}

function attributeOf(resource: unknown, attribute: string): unknown {
  return typeof resource === "object" && resource !== null ? (Reflect.get(resource, attribute) ?? resource) : resource;
}
