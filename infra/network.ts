import { Fn, Stack, Token } from "aws-cdk-lib";
import * as ec2 from "aws-cdk-lib/aws-ec2";
import { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import { type Config, settingError } from "./config.ts";

interface Placement {
  vpc: ec2.IVpc;
  subnetIds: string[];
  isPublic: boolean;
}

/** Where hosts run. Nothing can connect to them but each other. */
export class Network extends Construct {
  readonly subnetIds: string[];
  readonly securityGroup: ec2.SecurityGroup;
  readonly multiNodeObstacle?: string;

  constructor(scope: Construct, id: string, config: Config) {
    super(scope, id);
    const { vpc, subnetIds, isPublic } = config.vpcId
      ? this.existingVpc(config.vpcId, config)
      : this.newVpc(config.natGateways ?? 0);
    this.subnetIds = subnetIds;
    // The nodes of a multi-node job get network interfaces of their own, which never have a public address.
    if (isPublic) this.multiNodeObstacle = "Batch needs private subnets for them: deploy with natGateways or subnetIds";

    this.securityGroup = new ec2.SecurityGroup(this, "Hosts", { vpc, description: "Slotwise job hosts" });
    this.securityGroup.addIngressRule(this.securityGroup, ec2.Port.allTraffic(), "Between the nodes of a job");
  }

  private newVpc(natGateways: number): Placement {
    const { region } = Stack.of(this);
    // GPUs are scarce, so more zones mean shorter waits. Some accounts have only two in us-west-1.
    const zones = Token.isUnresolved(region) || region === "us-west-1" ? 2 : 3;
    const isPublic = natGateways === 0;
    const vpc = new ec2.Vpc(this, "Vpc", {
      availabilityZones: Array.from({ length: zones }, (_, index) => Fn.select(index, Fn.getAzs())),
      natGateways,
      // Fixed masks keep the public subnets as they are when private ones are added.
      subnetConfiguration: [
        { name: "Public", subnetType: ec2.SubnetType.PUBLIC, cidrMask: 20 },
        ...(isPublic ? [] : [{ name: "Private", subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS, cidrMask: 20 }]),
      ],
      gatewayEndpoints: { S3: { service: ec2.GatewayVpcEndpointAwsService.S3 } },
      restrictDefaultSecurityGroup: false,
    });
    acknowledge(vpc, {
      VPC7: "Hosts accept no outside traffic, and flow logs are billed by volume. Use vpcId for them.",
    });
    return { vpc, isPublic, subnetIds: idsOf(isPublic ? vpc.publicSubnets : vpc.privateSubnets) };
  }

  private existingVpc(vpcId: string, { subnetIds, publicSubnets = false }: Config): Placement {
    if (subnetIds) {
      const vpc = ec2.Vpc.fromVpcAttributes(this, "Vpc", { vpcId, availabilityZones: [Fn.select(0, Fn.getAzs())] });
      return { vpc, subnetIds, isPublic: publicSubnets };
    }
    const { account, region } = Stack.of(this);
    if ([vpcId, account, region].some(Token.isUnresolved)) {
      throw settingError("vpcId: its subnets cannot be looked up without an account and a Region; set subnetIds");
    }
    const vpc = ec2.Vpc.fromLookup(this, "Vpc", { vpcId });
    const subnets = [vpc.privateSubnets, vpc.publicSubnets, vpc.isolatedSubnets].find((kind) => kind.length > 0);
    if (!subnets) throw settingError(`vpcId: ${vpcId} has no subnets`);
    return { vpc, subnetIds: idsOf(subnets), isPublic: subnets === vpc.publicSubnets };
  }
}

function idsOf(subnets: ec2.ISubnet[]): string[] {
  return subnets.map((subnet) => subnet.subnetId);
}
