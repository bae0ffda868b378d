import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SlotwiseStack } from "../../infra/index.ts";
import { ACCOUNT, arn, deployed, newApp, REGION, VALIDATION } from "../infra/synthesise.ts";

export const LAMBDAS = ["api", "declarations", "job-events", "reconciler", "reports", "resolver", "run-step"];
export const USER_RESOLVER = arn("lambda", "function:pick-model");

export type Deployment = ReturnType<typeof synthesise>;

/** A stack with all that a run or a schedule can use, in a `cdk.out` of its own and with names shaped as AWS's are. */
export function synthesise() {
  const { context } = JSON.parse(readFileSync("cdk.json", "utf8"));
  // test/infra validates the template.
  const app = newApp({ ...context, [VALIDATION]: false, "aws:cdk:disable-asset-staging": false });
  const stack = new SlotwiseStack(app, "Slotwise", {
    env: { account: ACCOUNT, region: REGION },
    slotwise: {
      vpcId: "vpc-0a1b2c3d",
      outputFileSystem: true,
      subnetIds: ["subnet-0a1b2c3d"],
      gpuClasses: { a10g: {} },
      buckets: ["team-models"],
      secrets: ["secretsmanager:wandb", "ssm:/ml/*"],
      groupRoles: { medical: { secrets: ["ssm:/medical/*"] } },
      costTags: { team: "ml" },
      resolvers: { pick: USER_RESOLVER },
      peerSecrets: ["peers/*"],
      peerRoles: ["arn:aws:iam::210987654321:role/for-us"],
      groups: { default: { parallel: 16 }, medical: {} },
      tasks: { train: { command: ["true"] } },
      schedules: {
        nightly: { cron: "0 2 1 1 *", timezone: "Europe/Paris", resolver: "pick", overlap: "allow" },
        fresh: { task: "train", on: { pattern: { source: ["aws.s3"], "detail-type": ["Object Created"] } } },
      },
    },
  });
  const aws = deployed(stack, nameOf);
  return {
    ...aws,
    roleOf: (name) => aws.statements(aws.lambda(name).Role),
    assetOf: (name) => join(app.outdir, `asset.${aws.lambda(name).Code.S3Key.replace(/\.zip$/, "")}`),
  };
}

function nameOf({ Type, Properties }, id, attribute) {
  const name =
    Properties?.FunctionName ?? Properties?.QueueName ?? (Type === "AWS::S3::Bucket" ? id.toLowerCase() : id);
  if (attribute !== "Arn") return attribute ? undefined : name;
  return {
    "AWS::DynamoDB::Table": arn("dynamodb", `table/${name}`),
    "AWS::IAM::Role": `arn:aws:iam::${ACCOUNT}:role/${name}`,
    "AWS::Lambda::Function": arn("lambda", `function:${name}`),
    "AWS::Logs::LogGroup": arn("logs", `log-group:${name}:*`),
    "AWS::S3::Bucket": `arn:aws:s3:::${name}`,
    "AWS::SQS::Queue": arn("sqs", name),
  }[Type];
}
