import { Stack, Token } from "aws-cdk-lib";
import { type IRole, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import type { JobIdentity } from "../shared/contract/settings.ts";
import { secretName, secretObstacle } from "../shared/rules/spec/secrets.ts";
import { acknowledge } from "./acknowledge.ts";
import { type JobAccessConfig, settingError } from "./config.ts";
import { keyUse } from "./encryption.ts";
import type { Names } from "./names.ts";
import type { Storage } from "./storage.ts";

const READ_OBJECTS = ["s3:GetObject"];
const WRITE_OBJECTS = ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"];

export function allow(role: IRole, actions: string[], resources: string[], conditions?: Record<string, unknown>): void {
  if (resources.length > 0) role.addToPrincipalPolicy(new PolicyStatement({ actions, resources, conditions }));
}

interface JobRolesProps extends Pick<JobAccessConfig, "secrets" | "registryCredentials"> {
  names: Names;
  storage: Storage;
  buckets: IBucket[];
}

/** The roles of one group's jobs, or of all the jobs whose group has none. */
export class JobRoles extends Construct {
  /** What a job's own code acts as. */
  readonly job: Role;
  /** What ECS acts as to start a job: it pulls the image, reads the secrets and ships the log. */
  readonly execution: Role;
  readonly identity: JobIdentity;

  constructor(scope: Construct, id: string, { names, storage, buckets, secrets, registryCredentials }: JobRolesProps) {
    super(scope, id);
    const { account, partition } = Stack.of(this);
    const assumedBy = new ServicePrincipal("ecs-tasks.amazonaws.com", {
      conditions: { StringEquals: { "aws:SourceAccount": account } },
    });

    this.job = new Role(this, "Job", { assumedBy });
    const under = (prefix: string): string => storage.bucket.arnForObjects(`${prefix}/*`);
    allow(this.job, ["s3:ListBucket", "s3:GetBucketLocation"], [storage.bucket.bucketArn]);
    allow(this.job, READ_OBJECTS, [under("uploads")]);
    allow(this.job, [...READ_OBJECTS, ...WRITE_OBJECTS], [under("outputs"), under("logs")]);
    for (const use of keyUse(this, storage.bucket.encryptionKey, "s3")) this.job.addToPrincipalPolicy(use);
    for (const bucket of buckets) bucket.grantReadWrite(this.job);
    acknowledge(this.job, { IAM5: "Jobs choose their own object keys, within the prefixes and buckets given." });

    this.execution = new Role(this, "Execution", { assumedBy });
    storage.jobLogs.grantWrite(this.execution);
    for (const use of keyUse(this, storage.bucket.encryptionKey, "logs")) this.execution.addToPrincipalPolicy(use);
    allow(this.execution, ["ecr:GetAuthorizationToken"], ["*"]);
    allow(
      this.execution,
      ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
      [`arn:${partition}:ecr:*:*:repository/*`],
    );
    const arns = [...secrets, ...Object.values(registryCredentials)].flatMap((reference) =>
      secretArns(names, reference),
    );
    // An ARN that only CloudFormation will know may be of either kind.
    const ofService = (service: string): string[] =>
      arns.filter((arn) => !arn.startsWith("arn:") || arn.split(":")[2] === service);
    allow(this.execution, ["secretsmanager:GetSecretValue"], ofService("secretsmanager"));
    allow(this.execution, ["ssm:GetParameters"], ofService("ssm"));
    acknowledge(this.execution, {
      IAM5: "A run may name any image, AWS's own in other accounts too, and an ECR login has no resource.",
    });
    this.identity = { jobRoleArn: this.job.roleArn, executionRoleArn: this.execution.roleArn, registryCredentials };
  }
}

/** The ARNs that IAM checks when a job reads this reference. */
function secretArns(names: Names, reference: string): string[] {
  if (reference.startsWith("ssm:")) return [names.arn("ssm", `parameter/${reference.replace(/^ssm:\/?/, "")}`)];
  const obstacle = secretObstacle(reference);
  if (obstacle) throw settingError(`secrets: ${obstacle}`);
  const named = secretName(reference);
  if (named === undefined && (Token.isUnresolved(reference) || !reference.includes(":secret:"))) return [reference];
  // A reference may go on to name a JSON key, and may lack the six characters that Secrets Manager adds to a name.
  const arn = named ? names.arn("secretsmanager", `secret:${named}`) : reference.split(":").slice(0, 7).join(":");
  return arn.endsWith("*") ? [arn] : [arn, `${arn}-??????`];
}
