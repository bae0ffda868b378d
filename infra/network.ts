import { Fn, Stack, Token } from "aws-cdk-lib";
import * as ec2 from "aws-cdk-lib/aws-ec2";
import { Construct } from "constructs";
import { counted } from "../shared/contract/units.ts";
import { acknowledge } from "./acknowledge.ts";
import { type Config, settingError } from "./config.ts";

const LOOK_UP_STAND_IN = "p-12345";

interface Placement {
  vpc: ec2.IVpc;
  subnetIds: string[];
  isPublic: boolean;
  /** One in each zone. */
  storageSubnetIds: string[];
}

/** Where hosts run. Nothing can connect to them but each other. */
export class Network extends Construct {
  readonly vpc: ec2.IVpc;
  readonly subnetIds: string[];
  /** For EFS, which takes one subnet in each zone and cannot move to another in a single deployment. */
  readonly storageSubnetIds: string[];
  readonly securityGroup: ec2.SecurityGroup;
  readonly multiNodeObstacle?: string;

  constructor(scope: Construct, id: string, config: Config) {
    super(scope, id);
    const { vpc, subnetIds, isPublic, storageSubnetIds } = config.vpcId
      ? this.existingVpc(config.vpcId, config)
      : this.newVpc(config);
    this.vpc = vpc;
    this.subnetIds = subnetIds;
    this.storageSubnetIds = config.outputSubnetIds ?? storageSubnetIds;
    // The nodes of a multi-node job get network interfaces of their own, which never have a public address.
    if (isPublic) this.multiNodeObstacle = "Batch needs private subnets for them: deploy with natGateways or subnetIds";

    this.securityGroup = new ec2.SecurityGroup(this, "Hosts", { vpc, description: "Slotwise job hosts" });
    this.securityGroup.addIngressRule(this.securityGroup, ec2.Port.allTraffic(), "Between the nodes of a job");
  }

  /** The subnets for a class: all, or the one of its `zone`. */
  subnetsIn(field: string, zone: number | undefined): string[] {
    if (zone === undefined) return this.subnetIds;
    // A look-up gives two stand-ins until CDK has made it, and then synthesises again.
    const subnet = this.subnetIds[zone - 1] ?? (this.subnetIds[0] === LOOK_UP_STAND_IN ? LOOK_UP_STAND_IN : undefined);
    if (subnet) return [subnet];
    throw settingError(`${field}.zone: the network has ${counted(this.subnetIds.length, "subnet")}, not ${zone}`);
  }

  /** EFA traffic is not IP, so the rule that lets everything out does not cover it. */
  allowEfa(field: string): void {
    // A host with several interfaces gets no public address.
    if (this.multiNodeObstacle)
      throw settingError(`${field}.efa: it needs private subnets. Set natGateways or subnetIds`);
    if (this.node.tryFindChild("EfaEgress")) return;
    const groupId = this.securityGroup.securityGroupId;
    new ec2.CfnSecurityGroupEgress(this, "EfaEgress", {
      groupId,
      destinationSecurityGroupId: groupId,
      ipProtocol: "-1",
    });
  }

  private newVpc({ natGateways = 0, zones: wanted }: Config): Placement {
    const { region } = Stack.of(this);
    // GPUs are scarce, so more zones mean shorter waits. Some accounts have only two in us-west-1.
    const zones = Token.isUnresolved(region) || region === "us-west-1" ? 2 : 3;
    if (wanted !== undefined && wanted < zones) throw settingError(`zones: expected at least ${zones}, not ${wanted}`);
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
    const subnetIds = idsOf(isPublic ? vpc.publicSubnets : vpc.privateSubnets);
    // The public ones are there with and without NAT gateways.
    const storageSubnetIds = idsOf(vpc.publicSubnets);
    for (let zone = zones; zone < (wanted ?? zones); zone++) {
      const publicId = this.addSubnet(vpc, zone, true);
      storageSubnetIds.push(publicId);
      subnetIds.push(isPublic ? publicId : this.addSubnet(vpc, zone, false));
    }
    return { vpc, isPublic, subnetIds, storageSubnetIds };
  }

  /**
   * A subnet in a further zone, which shares an earlier one's routes. Given more zones, CDK would renumber the private
   * subnets and so replace them. This one's addresses depend only on its zone, and lie above all of CDK's.
   */
  private addSubnet(vpc: ec2.Vpc, zone: number, isPublic: boolean): string {
    const id = `${isPublic ? "Public" : "Private"}Zone${zone + 1}`;
    const block = 4 + 2 * zone + (isPublic ? 0 : 1);
    const { ref: subnetId } = new ec2.CfnSubnet(this, id, {
      vpcId: vpc.vpcId,
      availabilityZone: Fn.select(zone, Fn.getAzs()),
      cidrBlock: `10.0.${16 * block}.0/20`,
      mapPublicIpOnLaunch: isPublic,
    });
    const earlier = isPublic ? vpc.publicSubnets : vpc.privateSubnets;
    const routeTableId = earlier[zone % earlier.length]?.routeTable.routeTableId ?? "";
    new ec2.CfnSubnetRouteTableAssociation(this, `${id}Routes`, { subnetId, routeTableId });
    return subnetId;
  }

  private existingVpc(vpcId: string, { subnetIds, publicSubnets = false }: Config): Placement {
    if (subnetIds) {
      const vpc = ec2.Vpc.fromVpcAttributes(this, "Vpc", { vpcId, availabilityZones: [Fn.select(0, Fn.getAzs())] });
      return { vpc, subnetIds, isPublic: publicSubnets, storageSubnetIds: subnetIds };
    }
    const { account, region } = Stack.of(this);
    if ([vpcId, account, region].some(Token.isUnresolved)) {
      throw settingError("vpcId: its subnets cannot be looked up without an account and a Region; set subnetIds");
    }
    const vpc = ec2.Vpc.fromLookup(this, "Vpc", { vpcId });
    const subnets = [vpc.privateSubnets, vpc.publicSubnets, vpc.isolatedSubnets].find((kind) => kind.length > 0);
    if (!subnets) throw settingError(`vpcId: ${vpcId} has no subnets`);
    const storageSubnetIds = idsOf(vpc.selectSubnets({ subnets, onePerAz: true }).subnets);
    return { vpc, subnetIds: idsOf(subnets), isPublic: subnets === vpc.publicSubnets, storageSubnetIds };
  }
}

function idsOf(subnets: ec2.ISubnet[]): string[] {
  return subnets.map((subnet) => subnet.subnetId);
}
