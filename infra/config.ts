import { Token } from "aws-cdk-lib";
import * as z from "zod";
import { messageOf } from "../shared/contract/errors.ts";
import { integer, listOf, matching, nameKey, price, scalar, size, toggle } from "../shared/contract/schema/fields.ts";
import { parse } from "../shared/contract/schema/parse.ts";
import { parseDuration } from "../shared/contract/units.ts";
import type { SlotwiseProps } from "./props.ts";

/** A resolver only picks a task, and this keeps run-step's timeout well inside the state machine's. */
const LONGEST_RESOLVER_SECONDS = 120;

/** Text that matches, or a value that only CloudFormation will know. */
function reference(pattern: RegExp, expected: string) {
  return scalar(expected, z.string(), (value) =>
    Token.isUnresolved(value) || pattern.test(value.trim()) ? value.trim() : undefined,
  );
}

const classFields = {
  maxvCpus: integer(1, 1_000_000),
  spot: toggle,
  spotCeiling: integer(1, 100),
  hourlyPrice: price,
  // EBS's own limit is 16 TB, and the system takes a part of the volume.
  disk: size.refine((mebibytes) => mebibytes <= 15 * 1024 ** 2, "expected at most 15TB"),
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
      .array(z.strictObject({ gpus: integer(1, 64), cpus: integer(1, 4096), memory: size }))
      .min(1, "expected at least one host"),
  })
  .partial();

const className = z
  .string()
  .regex(/^[a-z][a-z\d-]{0,23}$/, "expected a class name of up to 24 lower-case letters, digits and '-'")
  .refine((name) => name !== "cpu" && !name.endsWith("-spot"), "a GPU class cannot be named cpu or end in -spot");

const configSchema = z.strictObject({
  vpcId: reference(/^vpc-[\da-f]+$/, "a VPC id such as vpc-0a1b2c3d").optional(),
  subnetIds: listOf(reference(/^subnet-[\da-f]+$/, "a subnet id such as subnet-0a1b2c3d"), 16)
    .refine((ids) => ids.length > 0, "expected at least one subnet")
    .optional(),
  publicSubnets: toggle.optional(),
  natGateways: integer(0, 3).optional(),
  gpuClasses: z.record(className, gpuClassSchema).optional(),
  cpuClass: z.strictObject(classFields).partial().default({}),
  defaultImage: reference(/^\w[\w./:@-]{0,254}$/, "an image name such as pytorch/pytorch:latest").default(
    "public.ecr.aws/docker/library/python:3.13",
  ),
  buckets: listOf(reference(/^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/, "the name of a bucket, without s3://"), 20).default([]),
  secrets: listOf(
    reference(
      /^(arn:aws[\w-]*:(secretsmanager|ssm):[\w-]+:\d{12}:|secretsmanager:|ssm:)\S+$/,
      "an ARN, secretsmanager:NAME or ssm:/PATH",
    ),
    30,
  ).default([]),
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
  notifyEmail: listOf(reference(/^[^\s@]+@[^\s@]+\.[^\s@]+$/, "an email address"), 20).default([]),
  retentionDays: integer(0, 3653).default(90),
  retainData: toggle.default(true),
  monitoring: toggle.default(true),
  // `declarations.ts` checks these, against the schema of an `apply` file.
  groups: z.unknown().optional(),
  limits: z.unknown().optional(),
  tasks: z.unknown().optional(),
  schedules: z.unknown().optional(),
});

/** The props, checked and with their defaults. Sizes are MiB and durations are seconds. */
export type Config = z.output<typeof configSchema>;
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
  const { buckets, resolvers } = props;
  const config = checked(configSchema, {
    ...props,
    buckets: Array.isArray(buckets) ? buckets.map((bucket) => attributeOf(bucket, "bucketName")) : buckets,
    resolvers:
      resolvers?.constructor === Object
        ? Object.fromEntries(Object.entries(resolvers).map(([name, fn]) => [name, attributeOf(fn, "functionArn")]))
        : resolvers,
  });
  if (config.subnetIds && !config.vpcId) throw settingError("subnetIds: also set vpcId, the VPC that they are in");
  if (config.publicSubnets && !config.subnetIds)
    throw settingError("publicSubnets: this describes subnetIds; set both");
  if (config.natGateways && config.vpcId) throw settingError("natGateways: this is for a new VPC; drop it or vpcId");
  return config;
}

function attributeOf(resource: unknown, attribute: string): unknown {
  return typeof resource === "object" && resource !== null ? (Reflect.get(resource, attribute) ?? resource) : resource;
}
