import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { DeclarationsInput } from "../shared/contract/schema/apply.ts";

export interface ClassProps {
  /**
   * The most vCPUs running at once, for On-Demand and for Spot each.
   * @default 256, or four hosts of a class of 8-GPU hosts
   */
  readonly maxvCpus?: number;
  /**
   * Whether the class has a Spot queue.
   * @default true, but false with a reservation, `efa` or `placementGroup`
   */
  readonly spot?: boolean;
  /**
   * The highest Spot price, in percent of On-Demand.
   * @default 100
   */
  readonly spotCeiling?: number;
  /**
   * On-Demand US dollars an hour, per GPU (per vCPU in the CPU class). It ranks classes and answers `maxPrice`.
   * @default a price for each size: its `hostPrices` entry, or its list price in us-east-1
   */
  readonly hourlyPrice?: number;
  /**
   * Disk for the jobs on one host, such as `"1TB"`.
   * @default "500GB", or "100GB" in the CPU class
   */
  readonly disk?: string | number;
  /**
   * The id of an AMI that has the ECS agent, and for GPUs the NVIDIA driver. Its root device must be `/dev/xvda`.
   * @default Batch's ECS-optimised Amazon Linux 2023
   */
  readonly ami?: string;
  /** A shell script that each host runs as root at boot, after the deployment's own `userData`. */
  readonly userData?: string;
  /**
   * The one Availability Zone for the hosts, by its position from 1: among the Region's zones, or in `subnetIds`.
   * @default all of the network's
   */
  readonly zone?: number;
  /**
   * Whether the hosts share a cluster placement group, for multi-node runs. It needs `zone`.
   * @default false, but true with `efa` and no reservation
   */
  readonly placementGroup?: boolean;
}

/** A class named `t4`, `l4`, `a10g`, `l40s`, `a100`, `a100-80`, `h100`, `h200` or `b200` needs none of these. */
export interface GpuClassProps extends ClassProps {
  /** EC2 families such as `g5`, or single sizes such as `g5.xlarge`. All must have the same GPU. */
  readonly instanceFamilies?: string[];
  /** Memory per GPU, for a family that Slotwise does not know. */
  readonly gpuMemory?: string | number;
  /** The nominal sizes of a family that Slotwise does not know, with the price of each whole host. */
  readonly hosts?: { gpus: number; cpus: number; memory: string | number; hourlyPrice?: number }[];
  /**
   * Whether jobs get the host's local NVMe disks, as `/scratch`.
   * @default false
   */
  readonly scratch?: boolean;
  /**
   * Whether hosts and jobs get Elastic Fabric Adapters. It needs a single size, `zone` and private subnets.
   * @default false
   */
  readonly efa?: boolean;
  /** The id of an On-Demand Capacity Reservation to start hosts in. It needs a single size and `zone`. */
  readonly capacityReservation?: string;
  /** The id of a Capacity Block to start hosts in. It needs a single size and `zone`. */
  readonly capacityBlock?: string;
}

/** A file system of your own, in the jobs' VPC. Give `efs` or `lustre`. */
export interface MountProps {
  /** The id of an EFS file system. */
  readonly efs?: string;
  /** The id of one of its access points. */
  readonly accessPoint?: string;
  /** An FSx for Lustre file system, as `DNS_NAME@tcp:/MOUNT_NAME`. Every host mounts it at boot. */
  readonly lustre?: string;
  /**
   * The folder in it that jobs see. It must exist.
   * @default all of it
   */
  readonly path?: string;
  /**
   * Whether jobs can only read it.
   * @default false
   */
  readonly readOnly?: boolean;
  /**
   * The file system's security group, which is then opened to the hosts.
   * @default you open it yourself
   */
  readonly securityGroupId?: string;
}

/** What jobs may reach. */
export interface JobAccessProps {
  /** Buckets, or their names, that jobs may read and write. `logDir` may point into the deployment's, not a group's. */
  readonly buckets?: (IBucket | string)[];
  /** Secrets that runs may refer to: ARNs, `secretsmanager:NAME` or `ssm:/PATH`. A final `*` matches any ending. */
  readonly secrets?: string[];
  /** By a registry's host, such as `ghcr.io` or `docker.io`: the ARN of a secret with its `username` and `password`. */
  readonly registryCredentials?: Record<string, string>;
}

/** Another scheduler that this one sends work to. Give `tokenSecret` or `roleArn`. */
export interface PeerProps {
  /** Its `https://` address. */
  readonly url: string;
  /** For a peer on one machine: the name or whole ARN of the secret that holds its token, as plain text. */
  readonly tokenSecret?: string;
  /** For a peer on AWS: the role that it made for this account. */
  readonly roleArn?: string;
  /** The external id that this role asks for. */
  readonly externalId?: string;
  /**
   * The certificates to trust for it, as PEM.
   * @default the public authorities
   */
  readonly ca?: string;
}

/** Another account, whose scheduler sends work to this one. */
export interface PartnerProps {
  /** The account's id. The ARN of one role or user in it lets only that in. */
  readonly account: string;
  /** What it has to name when it assumes the role. */
  readonly externalId: string;
  /**
   * Whether it may upload code, as whole runs and overflow need. Its user here needs the role `member` for those too.
   * @default false
   */
  readonly wholeRuns?: boolean;
}

/** `peers`, `groups`, `limits`, `tasks`, `schedules`, `users`, `policy` and `budgets` are an `apply` file, which the deployment applies. */
export interface SlotwiseProps extends DeclarationsInput, JobAccessProps {
  /**
   * Limits by name. Each is a size, such as `8`, or a GPU cap, such as `{ size: 16, gpusOf: ["train", "eval"] }`.
   * @default none
   */
  readonly limits?: DeclarationsInput["limits"];
  /**
   * Users by name. Once there is one, other callers are refused, so one needs `role: "admin"` unless `admins` is set.
   * @default none
   */
  readonly users?: DeclarationsInput["users"];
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
   * How many of the Region's Availability Zones the new VPC spans, up to 6. Raising it keeps the subnets that it has.
   * @default 3, or 2 in us-west-1 or if the stack has no Region
   */
  readonly zones?: number;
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
  /**
   * Whether there is an EFS file system for `SLOTWISE_OUTPUT_DIR` and `slotwise get`. It costs nothing while empty.
   * @default true, but with `vpcId` only if `outputSubnetIds` is set
   */
  readonly outputFileSystem?: boolean;
  /**
   * Subnets of `vpcId` for that file system: exactly one in each zone that hosts run in.
   * @default `subnetIds`, which must then all be in different zones
   */
  readonly outputSubnetIds?: string[];
  /** File systems by the name that `run --mount` takes. */
  readonly mounts?: Record<string, MountProps>;
  /** Groups whose jobs get roles of their own, with this access in place of the deployment's. */
  readonly groupRoles?: Record<string, JobAccessProps>;
  /** Tags for every host and job, for cost reports. Hosts also get the app's tags. */
  readonly costTags?: Record<string, string>;
  /** Tags for the Batch queues and compute environments. CloudFormation cannot change them once they are deployed. */
  readonly queueTags?: Record<string, string>;
  /** Your own On-Demand US dollars an hour for whole hosts, such as `{ "g5.xlarge": 1.26 }`. */
  readonly hostPrices?: Record<string, number>;
  /** Any label, such as a date. A deployment that changes it moves all hosts to Batch's latest AMI and driver. */
  readonly hostRefresh?: string;
  /** A shell script that every host runs as root at boot. */
  readonly userData?: string;
  /**
   * A key, or its ARN, for the tables, the bucket and the jobs' logs. Its policy must let CloudWatch Logs use it.
   * @default keys that AWS keeps
   */
  readonly kmsKey?: IKey | string;
  /**
   * A key, or its ARN, for the hosts' disks. Its policy must let Auto Scaling's service-linked role use it.
   * @default the account's key for EBS
   */
  readonly diskKmsKey?: IKey | string;
  /**
   * Whether AWS refuses to delete the tables, the bucket, the jobs' logs, and a `SlotwiseStack` itself.
   * @default false
   */
  readonly deletionProtection?: boolean;
  /** Lambdas, or their ARNs, by the name that schedules use. One in this stack gets `SLOTWISE_URL` and may call it. */
  readonly resolvers?: Record<string, IFunction | string>;
  /**
   * How long a resolver may take, such as `"90s"`.
   * @default "60s"
   */
  readonly resolverTimeout?: string | number;
  /**
   * The ARNs of IAM users, roles or sessions that are admins whatever the list of users says. `*` stands for any text.
   * It is also the way back in when no admin can sign in.
   */
  readonly admins?: string | string[];
  /** Other schedulers, by the name that `at` and `overflow` take. The Lambdas may use their secrets and roles. */
  readonly peers?: Record<string, PeerProps>;
  /** Secrets that the Lambdas may read, for peers that `slotwise peer add` adds. A final `*` matches any ending. */
  readonly peerSecrets?: string[];
  /** Roles that they may assume, likewise. */
  readonly peerRoles?: string[];
  /** Accounts that may send work here. Each gets a role, which works once an admin has added it as a user. */
  readonly partners?: Record<string, PartnerProps>;
  /**
   * The address that parties elsewhere are given for jobs here, if you forward it to them.
   * @default none, since a job's address is known only once it runs
   */
  readonly advertise?: string;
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
