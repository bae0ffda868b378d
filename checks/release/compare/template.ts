import { isDeepStrictEqual } from "node:util";

interface Resource {
  Type: string;
  Properties?: Record<string, unknown>;
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
}

export interface Template {
  Resources: Record<string, Resource>;
  Outputs?: Record<string, { Value: unknown }>;
}

/**
 * The resources that hold data, jobs or an address that users keep, and the properties whose change makes
 * CloudFormation replace them. `checks/template` holds this against CloudFormation's schemas.
 */
export const REPLACED_BY: Record<string, string[]> = {
  "AWS::ApiGatewayV2::Api": ["ProtocolType"],
  "AWS::Batch::ComputeEnvironment": ["ComputeEnvironmentName", "Type", "Tags", "EksConfiguration"],
  "AWS::Batch::JobQueue": ["JobQueueName", "JobQueueType", "Tags"],
  "AWS::DynamoDB::Table": ["TableName", "KeySchema", "LocalSecondaryIndexes", "ImportSourceSpecification"],
  "AWS::EC2::EIP": ["Domain", "Address", "TransferAddress", "NetworkBorderGroup", "IpamPoolId"],
  "AWS::EC2::NatGateway": [
    "SubnetId",
    "AllocationId",
    "ConnectivityType",
    "PrivateIpAddress",
    "VpcId",
    "AvailabilityMode",
  ],
  "AWS::EC2::SecurityGroup": ["GroupName", "GroupDescription", "VpcId"],
  "AWS::EC2::Subnet": [
    "VpcId",
    "AvailabilityZone",
    "AvailabilityZoneId",
    "CidrBlock",
    "Ipv4IpamPoolId",
    "Ipv4NetmaskLength",
    "Ipv6IpamPoolId",
    "Ipv6NetmaskLength",
    "Ipv6Native",
    "OutpostArn",
  ],
  "AWS::EC2::VPC": ["CidrBlock", "InstanceTenancy", "Ipv4IpamPoolId", "Ipv4NetmaskLength", "VpcEncryptionControl"],
  "AWS::IAM::ManagedPolicy": ["ManagedPolicyName", "Path", "Description"],
  "AWS::IAM::Role": ["RoleName", "Path"],
  "AWS::Logs::LogGroup": ["LogGroupName"],
  "AWS::S3::Bucket": ["BucketName", "BucketNamePrefix", "BucketNamespace", "ObjectLockEnabled"],
  "AWS::Scheduler::ScheduleGroup": ["Name"],
  "AWS::SNS::Subscription": ["TopicArn", "Protocol", "Endpoint"],
  "AWS::SNS::Topic": ["TopicName", "FifoTopic"],
  "AWS::SQS::Queue": ["QueueName", "FifoQueue"],
  "AWS::StepFunctions::StateMachine": ["StateMachineName", "StateMachineType"],
  // Deleting this one empties its bucket.
  "Custom::S3AutoDeleteObjects": ["BucketName"],
};

/** What deploying today's template over the released one would lose. */
export function templateBreaks(released: Template, today: Template): string[] {
  const outputs = JSON.stringify(released.Outputs ?? {});
  // Only the roles that the stack hands out can be named in users' own policies.
  const stateful = Object.entries(released.Resources).filter(
    ([id, { Type }]) => Type in REPLACED_BY && (Type !== "AWS::IAM::Role" || outputs.includes(`"${id}"`)),
  );
  return [
    ...stateful.flatMap(([id, was]) => resourceBreaks(id, was, today.Resources[id])),
    ...Object.entries(released.Outputs ?? {})
      .filter(([name, { Value }]) => !isDeepStrictEqual(Value, today.Outputs?.[name]?.Value))
      .map(([name]) => `output ${name}: is gone, or has another value`),
  ];
}

function resourceBreaks(id: string, was: Resource, is: Resource | undefined): string[] {
  if (is?.Type !== was.Type) return [`${id}: this ${was.Type} is gone`];
  const changed = (REPLACED_BY[was.Type] ?? []).filter(
    (name) => !isDeepStrictEqual(was.Properties?.[name], is.Properties?.[name]),
  );
  if (keyTypesOf(was).some((attribute) => !keyTypesOf(is).includes(attribute))) changed.push("AttributeDefinitions");
  const policies = (["DeletionPolicy", "UpdateReplacePolicy"] as const).filter(
    (policy) => was[policy] === "Retain" && !is[policy]?.startsWith("Retain"),
  );
  return [
    ...changed.map((name) => `${id}: changing ${name} replaces it`),
    ...policies.map((policy) => `${id}: its ${policy} is no longer Retain`),
  ];
}

/** A new index may add to a table's, but none may change. */
function keyTypesOf({ Properties }: Resource): string[] {
  const attributes = (Properties?.AttributeDefinitions ?? []) as { AttributeName: string; AttributeType: string }[];
  return attributes.map(({ AttributeName, AttributeType }) => `${AttributeName}:${AttributeType}`);
}
