import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { DeclarationsInput } from "../shared/contract/schema/apply.ts";

export interface ClassProps {
  /**
   * The most vCPUs running at once, for On-Demand and for Spot each.
   * @default 256, or four hosts of a class that has only 8-GPU hosts
   */
  readonly maxvCpus?: number;
  /**
   * Whether the class has a Spot queue.
   * @default true
   */
  readonly spot?: boolean;
  /**
   * The highest Spot price, in percent of On-Demand.
   * @default 100
   */
  readonly spotCeiling?: number;
  /**
   * On-Demand US dollars an hour, per GPU (per vCPU in the CPU class). It ranks classes and answers `maxPrice`.
   * @default the list price in us-east-1 of the smallest host
   */
  readonly hourlyPrice?: number;
  /**
   * Disk for the jobs on one host, such as `"1TB"`.
   * @default "500GB", or "100GB" in the CPU class
   */
  readonly disk?: string | number;
}

/** A class named `t4`, `l4`, `a10g`, `l40s`, `a100`, `a100-80`, `h100` or `h200` needs none of these. */
export interface GpuClassProps extends ClassProps {
  /** EC2 families such as `g5`, or single sizes such as `g5.xlarge`. All must have the same GPU. */
  readonly instanceFamilies?: string[];
  /** Memory per GPU, for a family that Slotwise does not know. */
  readonly gpuMemory?: string | number;
  /** The nominal sizes of a family that Slotwise does not know. */
  readonly hosts?: { gpus: number; cpus: number; memory: string | number }[];
}

/** `groups`, `limits`, `tasks` and `schedules` are the maps of an `apply` file, applied by the deployment. */
export interface SlotwiseProps extends DeclarationsInput {
  /**
   * Limits by name. Each is a size, such as `8`, or a GPU cap, such as `{ size: 16, gpusOf: ["train", "eval"] }`.
   * @default none
   */
  readonly limits?: DeclarationsInput["limits"];
  /**
   * A VPC to run jobs in. Without `subnetIds` it is looked up, so the stack needs an account and a Region.
   * @default a new VPC
   */
  readonly vpcId?: string;
  /**
   * Subnets of `vpcId` that can reach ECS, CloudWatch Logs and your images.
   * @default its private subnets, or its public ones if it has none
   */
  readonly subnetIds?: string[];
  /**
   * Says that `subnetIds` are public, so that multi-node runs are refused instead of starting with no way out.
   * @default false
   */
  readonly publicSubnets?: boolean;
  /**
   * NAT gateways in the new VPC. They bill by the hour, and give it the private subnets that multi-node runs need.
   * @default 0
   */
  readonly natGateways?: number;
  /**
   * The kinds of GPU on offer, by the name that `gpuType` matches. This replaces the default set.
   * @default those known to be sold in the stack's Region; only `t4` if the stack has no Region
   */
  readonly gpuClasses?: Record<string, GpuClassProps>;
  /** The hosts for jobs without a GPU. */
  readonly cpuClass?: ClassProps;
  /**
   * The image of a run that names none.
   * @default "public.ecr.aws/docker/library/python:3.13"
   */
  readonly defaultImage?: string;
  /** Buckets, or their names, that jobs may read and write and that `logDir` may point into. */
  readonly buckets?: (IBucket | string)[];
  /** Secrets that runs may refer to: ARNs, `secretsmanager:NAME` or `ssm:/PATH`. A final `*` matches any ending. */
  readonly secrets?: string[];
  /** Lambdas, or their ARNs, by the name that schedules use. One in this stack gets `SLOTWISE_URL` and may call it. */
  readonly resolvers?: Record<string, IFunction | string>;
  /**
   * How long a resolver may take, such as `"90s"`.
   * @default "60s"
   */
  readonly resolverTimeout?: string | number;
  /** Addresses that get the notifications. Each must confirm its subscription. */
  readonly notifyEmail?: string | string[];
  /**
   * Days to keep ended runs, past firings and logs. 0 keeps them for ever.
   * @default 90
   */
  readonly retentionDays?: number;
  /**
   * Whether the tables, the bucket and the jobs' logs outlive the stack.
   * @default true
   */
  readonly retainData?: boolean;
  /**
   * Whether there are CloudWatch metrics, alarms and a dashboard. They bill by the month, about $5 at list prices.
   * @default true
   */
  readonly monitoring?: boolean;
}
