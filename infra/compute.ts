import { CfnComputeEnvironment, CfnJobQueue, JobStateTimeLimitActionsReason } from "aws-cdk-lib/aws-batch";
import { CfnLaunchTemplate, CfnPlacementGroup } from "aws-cdk-lib/aws-ec2";
import { InstanceProfile, ManagedPolicy, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import type { ComputeClass } from "../shared/contract/settings.ts";
import { acknowledge } from "./acknowledge.ts";
import type { Capacity } from "./capacity.ts";
import type { Config } from "./config.ts";
import { launchTemplateData } from "./launch-template.ts";
import type { Names } from "./names.ts";
import type { Network } from "./network.ts";
import { fixTags, HostTags } from "./tags.ts";

/** Batch's maximum. By default, a deployment that changes the hosts ends running jobs after 30 minutes. */
const UPDATE_GRACE_MINUTES = 7_200;

/** A job that can never be placed blocks all those behind it. Waiting for capacity, by contrast, is up to `maxWait`. */
const CANCEL_MISCONFIGURED = [
  JobStateTimeLimitActionsReason.JOB_RESOURCE_REQUIREMENT,
  JobStateTimeLimitActionsReason.COMPUTE_ENVIRONMENT_MAX_RESOURCE,
].map((reason) => ({ reason, state: "RUNNABLE", action: "CANCEL", maxTimeSeconds: 600 }));

interface ComputeProps {
  config: Config;
  names: Names;
  network: Network;
  capacities: Capacity[];
}

/** What a class's two environments share. */
interface Hosts {
  template: CfnLaunchTemplate;
  subnets: string[];
  placementGroup?: string;
}

/**
 * A Batch queue for each class and purchase option, all scaling to zero. These are CloudFormation's own resources,
 * because CDK's make a role for each environment and do not follow a launch template's version.
 */
export class Compute extends Construct {
  readonly classes: ComputeClass[];
  readonly instanceRole: Role;
  /** Both by the class's name, with `-spot` after it for Spot. */
  readonly environments: Record<string, CfnComputeEnvironment> = {};
  readonly queues: Record<string, CfnJobQueue> = {};
  private readonly instanceProfile: InstanceProfile;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: ComputeProps,
  ) {
    super(scope, id);
    this.instanceRole = new Role(this, "InstanceRole", {
      assumedBy: new ServicePrincipal("ec2.amazonaws.com"),
      managedPolicies: [ManagedPolicy.fromAwsManagedPolicyName("service-role/AmazonEC2ContainerServiceforEC2Role")],
    });
    acknowledge(this.instanceRole, { IAM4: "AWS keeps this policy in step with the ECS agent on Batch's images." });
    this.instanceProfile = new InstanceProfile(this, "InstanceProfile", { role: this.instanceRole });
    this.classes = props.capacities.map((capacity) => this.addClass(capacity));
  }

  private addClass(capacity: Capacity): ComputeClass {
    const { config, network } = this.props;
    const { instanceTypes: _types, spot, options, ...described } = capacity;
    const field = capacity.name === "cpu" ? "cpuClass" : `gpuClasses.${capacity.name}`;
    const scope = new Construct(this, capacity.name);
    if (options.efaCards > 0) network.allowEfa(field);
    const template = new CfnLaunchTemplate(scope, "Host", {
      launchTemplateData: launchTemplateData(capacity, network.securityGroup.securityGroupId, config.diskKmsKey),
    });
    const cluster = options.placementGroup
      ? new CfnPlacementGroup(scope, "Cluster", { strategy: "cluster" })
      : undefined;
    if (cluster) fixTags(cluster);
    const hosts = { template, subnets: network.subnetsIn(field, options.zone), placementGroup: cluster?.ref };
    return {
      ...described,
      ...(options.scratch && { scratch: true }),
      ...(options.efaCards > 0 && { efaDevices: options.efaCards }),
      queue: this.addQueue(new Construct(scope, "OnDemand"), capacity, hosts, false),
      ...(spot && { spotQueue: this.addQueue(new Construct(scope, "Spot"), capacity, hosts, true) }),
    };
  }

  private addQueue(scope: Construct, capacity: Capacity, hosts: Hosts, spot: boolean): string {
    const { config, names, network } = this.props;
    const key = spot ? `${capacity.name}-spot` : capacity.name;
    const jobQueueName = names.of(key);
    const environment = this.addEnvironment(scope, capacity, hosts, spot, jobQueueName);
    // A host without a route out never joins its queue, and the gateway cannot be deleted while hosts use it.
    environment.node.addDependency(network);
    const queue = new CfnJobQueue(scope, "Queue", {
      jobQueueName,
      priority: 1,
      computeEnvironmentOrder: [{ order: 1, computeEnvironment: environment.attrComputeEnvironmentArn }],
      jobStateTimeLimitActions: CANCEL_MISCONFIGURED,
    });
    for (const resource of [environment, queue]) fixTags(resource, config.queueTags);
    this.environments[key] = environment;
    this.queues[key] = queue;
    return jobQueueName;
  }

  private addEnvironment(
    scope: Construct,
    { maxCpus, instanceTypes, gpuMemory, spotCeiling, options }: Capacity,
    { template, subnets, placementGroup }: Hosts,
    spot: boolean,
    name: string,
  ): CfnComputeEnvironment {
    const { config, names, network } = this.props;
    // AWS's samples reach a Capacity Block only with BEST_FIT, and Batch cannot update such an environment in place.
    const inPlace = !options.reservation?.isBlock;
    const environment = new CfnComputeEnvironment(scope, "Environment", {
      type: "MANAGED",
      replaceComputeEnvironment: !inPlace,
      updatePolicy: inPlace
        ? { terminateJobsOnUpdate: false, jobExecutionTimeoutMinutes: UPDATE_GRACE_MINUTES }
        : undefined,
      computeResources: {
        ...(spot
          ? { type: "SPOT", allocationStrategy: "SPOT_PRICE_CAPACITY_OPTIMIZED", bidPercentage: spotCeiling }
          : { type: "EC2", allocationStrategy: inPlace ? "BEST_FIT_PROGRESSIVE" : "BEST_FIT" }),
        minvCpus: 0,
        maxvCpus: maxCpus,
        instanceTypes,
        ec2Configuration: [
          { imageType: gpuMemory > 0 ? "ECS_AL2023_NVIDIA" : "ECS_AL2023", imageIdOverride: options.ami },
        ],
        // Otherwise an environment keeps its first AMI, and with it its driver, for ever.
        updateToLatestImageVersion: inPlace || undefined,
        launchTemplate: { launchTemplateId: template.ref, version: template.attrLatestVersionNumber },
        instanceRole: this.instanceProfile.instanceProfileArn,
        subnets,
        // Batch takes security groups here or on the launch template's interfaces, but not in both places.
        securityGroupIds: options.efaCards > 0 ? undefined : [network.securityGroup.securityGroupId],
        placementGroup,
      },
    });
    const tags = new HostTags(environment, "Hosts").under({
      ...config.costTags,
      Name: name,
      "slotwise:deployment": names.deployment,
      // Any change to the hosts' tags makes Batch replace the hosts, with the latest AMI.
      ...(config.hostRefresh !== undefined && { "slotwise:refresh": config.hostRefresh }),
    });
    environment.addPropertyOverride("ComputeResources.Tags", tags);
    return environment;
  }
}
