import { Duration, RemovalPolicy } from "aws-cdk-lib";
import { AttributeType, BillingMode, Table } from "aws-cdk-lib/aws-dynamodb";
import { AnyPrincipal, Effect, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { LogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import { BlockPublicAccess, Bucket, BucketEncryption } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import { TTL_ATTRIBUTE } from "../shared/contract/protocol.ts";
import { acknowledge } from "./acknowledge.ts";
import type { Config } from "./config.ts";

/** CloudWatch takes only certain periods. Logs must not expire before their runs, so this rounds up. */
export function logRetention(days: number): RetentionDays {
  const periods = Object.values(RetentionDays).filter((period) => typeof period === "number");
  return days === 0 ? RetentionDays.INFINITE : Math.min(...periods.filter((period) => period >= days));
}

export function dataRemovalPolicy({ retainData, deletionProtection }: Config): RemovalPolicy {
  // A first deployment that fails takes its empty resources with it. It could not take protected ones.
  const kept = deletionProtection ? RemovalPolicy.RETAIN : RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;
  return retainData ? kept : RemovalPolicy.DESTROY;
}

/** What `retainData` keeps, beside the output file system. */
export class Storage extends Construct {
  readonly stateTable: Table;
  readonly slotsTable: Table;
  readonly bucket: Bucket;
  readonly jobLogs: LogGroup;

  constructor(scope: Construct, id: string, config: Config, encryptionKey: IKey | undefined) {
    super(scope, id);
    const deletionProtection = config.deletionProtection || undefined;
    const removalPolicy = dataRemovalPolicy(config);
    const table = (name: string, timeToLiveAttribute?: string): Table =>
      new Table(this, name, {
        partitionKey: { name: "pk", type: AttributeType.STRING },
        sortKey: { name: "sk", type: AttributeType.STRING },
        billingMode: BillingMode.PAY_PER_REQUEST,
        pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
        timeToLiveAttribute,
        encryptionKey,
        deletionProtection,
        removalPolicy,
      });
    this.stateTable = table("State", TTL_ATTRIBUTE);
    this.slotsTable = table("Slots");

    this.bucket = new Bucket(this, "Bucket", {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      ...(encryptionKey ? { encryptionKey, bucketKeyEnabled: true } : { encryption: BucketEncryption.S3_MANAGED }),
      enforceSSL: true,
      // A host that is lost while it saves a checkpoint leaves parts that are billed but never listed.
      lifecycleRules: [{ abortIncompleteMultipartUploadAfter: Duration.days(7) }],
      autoDeleteObjects: !config.retainData,
      removalPolicy,
    });
    acknowledge(this.bucket, { S1: "Only this deployment's roles and policies reach it; CloudTrail can record them." });

    if (deletionProtection) {
      const everybody = { effect: Effect.DENY, principals: [new AnyPrincipal()] };
      this.bucket.addToResourcePolicy(
        new PolicyStatement({ ...everybody, actions: ["s3:DeleteBucket"], resources: [this.bucket.bucketArn] }),
      );
    }

    this.jobLogs = new LogGroup(this, "JobLogs", {
      retention: logRetention(config.retentionDays),
      encryptionKey,
      deletionProtectionEnabled: deletionProtection,
      removalPolicy,
    });
  }
}
