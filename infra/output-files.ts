import { Duration } from "aws-cdk-lib";
import { Port, SecurityGroup } from "aws-cdk-lib/aws-ec2";
import { CfnAccessPoint, CfnFileSystem, CfnMountTarget } from "aws-cdk-lib/aws-efs";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import type { IRole } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { CfnFunction } from "aws-cdk-lib/aws-lambda";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { OUTPUTS_FOLDER, type Outputs } from "../shared/contract/settings.ts";
import type { Config } from "./config.ts";
import { Handler } from "./functions.ts";
import { allow } from "./job-roles.ts";
import { EFS_ACTIONS, NFS_PORT } from "./mounts.ts";
import type { Names } from "./names.ts";
import type { Network } from "./network.ts";
import { dataRemovalPolicy } from "./storage.ts";

interface OutputFilesProps {
  config: Config;
  names: Names;
  network: Network;
  retention: RetentionDays;
  key: IKey | undefined;
  jobRoles: IRole[];
}

/** With these Lambda joins a VPC, as the function's role. */
const INTERFACE_ACTIONS = [
  "ec2:CreateNetworkInterface",
  "ec2:DeleteNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

/** A file system without a policy takes anybody who can reach it. With one, only IAM lets a client in. */
const ONLY_WITH_TLS = {
  Version: "2012-10-17",
  Statement: [
    {
      Effect: "Deny",
      Principal: { AWS: "*" },
      Action: EFS_ACTIONS,
      Condition: { Bool: { "aws:SecureTransport": "false" } },
    },
  ],
};

/**
 * The file system behind `SLOTWISE_OUTPUT_DIR`, and the Lambda that makes and reads its folders. These are
 * CloudFormation's own resources, because CDK's need to know each subnet's zone and route table.
 */
export class OutputFiles extends Construct {
  readonly outputs: Outputs;

  constructor(scope: Construct, id: string, { config, names, network, retention, key, jobRoles }: OutputFilesProps) {
    super(scope, id);
    const fileSystem = new CfnFileSystem(this, "FileSystem", {
      encrypted: true,
      kmsKeyId: key?.keyArn,
      throughputMode: "elastic",
      lifecyclePolicies: [{ transitionToIa: "AFTER_14_DAYS" }],
      fileSystemPolicy: ONLY_WITH_TLS,
    });
    fileSystem.applyRemovalPolicy(dataRemovalPolicy(config));

    // Every client acts as root here, whatever user its image has. So one step can change what another wrote, and
    // `tar` and `cp -p` can set owners, which EFS refuses to any other user.
    const accessPoint = new CfnAccessPoint(this, "AccessPoint", {
      fileSystemId: fileSystem.ref,
      posixUser: { uid: "0", gid: "0" },
      rootDirectory: { path: "/outputs", creationInfo: { ownerUid: "0", ownerGid: "0", permissions: "777" } },
    });

    const group = new SecurityGroup(this, "Group", { vpc: network.vpc, description: "Slotwise output folders" });
    group.addIngressRule(network.securityGroup, Port.tcp(NFS_PORT), "From jobs");
    group.addIngressRule(group, Port.tcp(NFS_PORT), "From the outputs Lambda");
    const securityGroups = [group.securityGroupId];
    const targets = network.storageSubnetIds.map(
      (subnetId, index) =>
        new CfnMountTarget(this, `Target${index + 1}`, { fileSystemId: fileSystem.ref, subnetId, securityGroups }),
    );

    const { function: lambda, role } = new Handler(this, "outputs", { names, retention, environment: {} }, 25);
    const resource = lambda.node.defaultChild as CfnFunction;
    resource.vpcConfig = { subnetIds: network.storageSubnetIds.slice(0, 2), securityGroupIds: securityGroups };
    resource.fileSystemConfigs = [{ arn: accessPoint.attrArn, localMountPath: OUTPUTS_FOLDER }];
    lambda.node.addDependency(...targets, group);
    allow(role, INTERFACE_ACTIONS, ["*"]);
    for (const client of [role, ...jobRoles]) {
      allow(client, EFS_ACTIONS, [fileSystem.attrArn], {
        StringEquals: { "elasticfilesystem:AccessPointArn": accessPoint.attrArn },
      });
    }
    // Lambda takes an idle function out of its VPC after some weeks, and then fails calls for minutes.
    new Rule(this, "KeepActive", { schedule: Schedule.rate(Duration.days(1)), targets: [new LambdaFunction(lambda)] });

    const efs = { fileSystemId: fileSystem.ref, accessPointId: accessPoint.ref };
    // A real reference, so that no other Lambda is told of it before it works.
    this.outputs = { path: OUTPUTS_FOLDER, efs, function: lambda.functionArn };
  }
}
