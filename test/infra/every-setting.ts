import { CfnOutput, Tags } from "aws-cdk-lib";
import { ManagedPolicy, PermissionsBoundary } from "aws-cdk-lib/aws-iam";
import { Key } from "aws-cdk-lib/aws-kms";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { Slotwise } from "../../infra/index.ts";
import { arn } from "./synthesise.ts";

export const DISK_KEY = arn("kms", "key/0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f");
export const PEER_ROLE = "arn:aws:iam::210987654321:role/for-us";
export const LOGIN = arn("secretsmanager", "secret:ghcr-a1B2c3");

/** A platform team's deployment, in a stack that is in us-east-1. */
export function withEverySetting(stack) {
  const slotwise = new Slotwise(stack, "Slotwise", {
    natGateways: 2,
    zones: 6,
    cpuClass: { spot: false, ami: "ami-0a1b2c3d", userData: "#!/bin/sh\necho class" },
    gpuClasses: {
      l4: { scratch: true, spotCeiling: 60 },
      fabric: { instanceFamilies: ["p4d.24xlarge"], efa: true, zone: 4 },
      reserved: { instanceFamilies: ["g5.xlarge"], capacityReservation: "cr-0a1b2c3d", zone: 1 },
      block: { instanceFamilies: ["p6-b200"], capacityBlock: "cr-4e5f6a7b", efa: true, zone: 6 },
    },
    userData: "echo everybody",
    mounts: {
      data: { efs: "fs-0a1b2c3d", accessPoint: "fsap-0a1b2c3d", readOnly: true, securityGroupId: "sg-0a1b2c3d" },
      fast: { lustre: "fs-4e5f6a7b.fsx.us-east-1.amazonaws.com@tcp:/abcd", securityGroupId: "sg-4e5f6a7b" },
    },
    hostPrices: { "g6.xlarge": 0.99 },
    hostRefresh: "2027-01",
    costTags: { "cost-centre": "ml 42" },
    buckets: ["team-models"],
    secrets: ["ssm:/ml/*"],
    registryCredentials: { "ghcr.io": LOGIN },
    groupRoles: { medical: { buckets: [new Bucket(stack, "Scans")], secrets: ["ssm:/medical/*"] }, vision: {} },
    kmsKey: new Key(stack, "Key", { enableKeyRotation: true }),
    diskKmsKey: DISK_KEY,
    deletionProtection: true,
    resolvers: { pick: arn("lambda", "function:pick") },
    peers: {
      lab: { url: "https://gpu.example.com:8470", tokenSecret: "peers/lab" },
      cloud: { url: "https://a1.execute-api.eu-west-1.amazonaws.com", roleArn: PEER_ROLE, externalId: "agreed" },
    },
    peerSecrets: ["later/*"],
    partners: {
      clinic: { account: "210987654321", externalId: "clinic-42" },
      office: { account: "arn:aws:iam::321098765432:role/workstation", externalId: "office-7", wholeRuns: true },
    },
    advertise: "relay.example.com",
    notifyEmail: "ml@example.com",
    groups: { medical: { parallel: 2, users: ["bob"] } },
    users: { ada: { role: "admin" }, bob: { maxGpus: 4 } },
    policy: { halfLife: "12h", gpuPrices: { l4: 0.7 } },
    budgets: { medical: { usd: 500, per: "month", group: "medical" } },
    tasks: { train: { command: ["true"] } },
    schedules: { fresh: { task: "train", on: { pattern: { source: ["aws.s3"] } } } },
  });
  new CfnOutput(stack, "Url", { value: slotwise.apiUrl });
  Tags.of(stack).add("team", "research");
  PermissionsBoundary.of(stack).apply(ManagedPolicy.fromManagedPolicyName(stack, "Boundary", "boundary"));
  return slotwise;
}
