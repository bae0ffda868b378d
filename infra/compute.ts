import { CfnComputeEnvironment, CfnJobQueue, JobStateTimeLimitActionsReason } from "aws-cdk-lib/aws-batch";
import { CfnLaunchTemplate } from "aws-cdk-lib/aws-ec2";
import { InstanceProfile, ManagedPolicy, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import type { ComputeClass } from "../shared/contract/settings.ts";
import { acknowledge } from "./acknowledge.ts";
import type { Capacity } from "./capacity.ts";
import type { Names } from "./names.ts";
import type { Network } from "./network.ts";

/** On each root volume, beside the jobs' own disk: the system, the drivers and the images. */
const SYSTEM_GIB = 50;

/** Batch's maximum. By default, a deployment that changes the hosts ends running jobs after 30 minutes. */
const UPDATE_GRACE_MINUTES = 7_200;

/** A job that can never be placed blocks all those behind it. Waiting for capacity, by contrast, is up to `maxWait`. */
const CANCEL_MISCONFIGURED = [
  JobStateTimeLimitActionsReason.JOB_RESOURCE_REQUIREMENT,
  JobStateTimeLimitActionsReason.COMPUTE_ENVIRONMENT_MAX_RESOURCE,
].map((reason) => ({ reason, state: "RUNNABLE", action: "CANCEL", maxTimeSeconds: 600 }));

interface ComputeProps {
  names: Names;
  network: Network;
  capacities: Capacity[];
}

/**
 * A Batch queue for each class and purchase option, all scaling to zero. These are CloudFormation's own resources,
 * because CDK's make a role for each environment and do not follow a launch template's version.
 */
export class Compute extends Construct {
  readonly classes: ComputeClass[];
  readonly instanceRole: Role;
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
    const { instanceTypes: _types, maxvCpus: _most, spot, ...described } = capacity;
    const scope = new Construct(this, capacity.name);
    const ebs = { volumeSize: Math.ceil(capacity.disk / 1024) + SYSTEM_GIB, volumeType: "gp3", throughput: 250 };
    const template = new CfnLaunchTemplate(scope, "Host", {
      launchTemplateData: {
        blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs: { ...ebs, encrypted: true, deleteOnTermination: true } }],
        metadataOptions: { httpTokens: "required", httpPutResponseHopLimit: 2 },
      },
    });
    const queue = this.addQueue(new Construct(scope, "OnDemand"), capacity, template, false);
    if (!spot) return { ...described, queue };
    return { ...described, queue, spotQueue: this.addQueue(new Construct(scope, "Spot"), capacity, template, true) };
  }

  private addQueue(scope: Construct, capacity: Capacity, template: CfnLaunchTemplate, spot: boolean): string {
    const { names, network } = this.props;
    const jobQueueName = names.of(spot ? `${capacity.name}-spot` : capacity.name);
    const environment = new CfnComputeEnvironment(scope, "Environment", {
      type: "MANAGED",
      replaceComputeEnvironment: false,
      updatePolicy: { terminateJobsOnUpdate: false, jobExecutionTimeoutMinutes: UPDATE_GRACE_MINUTES },
      computeResources: {
        ...(spot
          ? { type: "SPOT", allocationStrategy: "SPOT_PRICE_CAPACITY_OPTIMIZED", bidPercentage: capacity.spotCeiling }
          : { type: "EC2", allocationStrategy: "BEST_FIT_PROGRESSIVE" }),
        minvCpus: 0,
        maxvCpus: capacity.maxvCpus,
        instanceTypes: capacity.instanceTypes,
        ec2Configuration: [{ imageType: capacity.gpuMemory > 0 ? "ECS_AL2023_NVIDIA" : "ECS_AL2023" }],
        launchTemplate: { launchTemplateId: template.ref, version: template.attrLatestVersionNumber },
        instanceRole: this.instanceProfile.instanceProfileArn,
        subnets: network.subnetIds,
        securityGroupIds: [network.securityGroup.securityGroupId],
        tags: { Name: jobQueueName, "slotwise:deployment": names.deployment },
      },
    });
    new CfnJobQueue(scope, "Queue", {
      jobQueueName,
      priority: 1,
      computeEnvironmentOrder: [{ order: 1, computeEnvironment: environment.attrComputeEnvironmentArn }],
      jobStateTimeLimitActions: CANCEL_MISCONFIGURED,
    });
    return jobQueueName;
  }
}
