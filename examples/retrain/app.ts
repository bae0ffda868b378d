import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { App, Duration, Stack } from "aws-cdk-lib";
import { SubnetType, Vpc } from "aws-cdk-lib/aws-ec2";
import { FileSystem, ThroughputMode } from "aws-cdk-lib/aws-efs";
import { Code, Function as Lambda, FileSystem as LambdaFileSystem, Runtime } from "aws-cdk-lib/aws-lambda";
import { Slotwise } from "slotwise/cdk";
import { parse } from "yaml";

const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

const stack = new Stack(new App(), "Retrain");

// The resolver only reads the file system, so nothing needs a NAT gateway.
const vpc = new Vpc(stack, "Vpc", { subnetConfiguration: [{ name: "hosts", subnetType: SubnetType.PUBLIC }] });
const files = new FileSystem(stack, "Store", { vpc, throughputMode: ThroughputMode.ELASTIC });
const store = files.addAccessPoint("Root", {
  path: "/store",
  posixUser: { uid: "1000", gid: "1000" },
  createAcl: { ownerUid: "1000", ownerGid: "1000", permissions: "755" },
});

const newest = new Lambda(stack, "Newest", {
  runtime: Runtime.PYTHON_3_13,
  code: Code.fromAsset(beside("."), { exclude: ["*", "!resolver.py"] }),
  handler: "resolver.handler",
  timeout: Duration.seconds(30),
  vpc,
  allowPublicSubnet: true,
  filesystem: LambdaFileSystem.fromEfsAccessPoint(store, "/mnt/store"),
  environment: { STORE: "/mnt/store" },
});

new Slotwise(stack, "Slotwise", {
  ...parse(readFileSync(beside("slotwise.yaml"), "utf8")),
  resolvers: { newest },
  vpcId: vpc.vpcId,
  subnetIds: vpc.publicSubnets.map(({ subnetId }) => subnetId),
  publicSubnets: true,
  outputFileSystem: true,
  mounts: {
    store: {
      efs: files.fileSystemId,
      accessPoint: store.accessPointId,
      securityGroupId: files.connections.securityGroups[0]?.securityGroupId,
    },
  },
});
