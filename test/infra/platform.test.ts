import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Stack } from "aws-cdk-lib";
import { beforeAll, describe, expect, it } from "vitest";
import { SlotwiseStack } from "../../infra/index.ts";
import { routes } from "../../shared/contract/api/routes.ts";
import { prepareSubmit } from "../../shared/ports/batch/submit.ts";
import { workersOf } from "../../shared/rules/spec/effective.ts";
import { place } from "../../shared/rules/spec/placement.ts";
import { temporaryFolder } from "../support/jobs.ts";
import { DISK_KEY, LOGIN, PEER_ROLE, withEverySetting } from "./every-setting.ts";
import { allows, arn, construct, deployed, HANDLERS, nagFindings, newApp, REGION } from "./synthesise.ts";

let slotwise: ReturnType<typeof withEverySetting>;
let aws: ReturnType<typeof deployed>;
beforeAll(() => {
  const stack = new Stack(newApp(), "Team", { env: { region: REGION } });
  slotwise = withEverySetting(stack);
  aws = deployed(stack);
});

const resourceOf = (cfn) => aws.resources.find(({ id }) => id === Stack.of(cfn).getLogicalId(cfn));
const environment = (name) => resourceOf(slotwise.computeEnvironments[name]);
const hostsOf = (name) => environment(name).ComputeResources;
const launchOf = (name) =>
  aws.resources.find(({ id }) => id === hostsOf(name).LaunchTemplate.LaunchTemplateId).LaunchTemplateData;
const scriptsOf = (name): string[] =>
  launchOf(name)
    .UserData["Fn::Base64"].split(/^--==SLOTWISE==(?:--)?$/m)
    .slice(1, -1)
    .map((part) => part.slice(part.indexOf("\n\n")).trim());

/** What Batch is sent for a job under this stack's settings. */
async function submitted(given, group = "default") {
  const sent: any = {};
  const batch = {
    describeJobDefinitions: async () => ({}),
    registerJobDefinition: async (definition) => Object.assign(sent, definition.containerProperties),
    submitJob: async ({ tags }) => Object.assign(sent, { tags }),
  };
  const [worker] = workersOf({ command: ["true"], group, ...given }, {});
  const launch = { runId: "1", attempt: 1, worker, slots: [0], inherited: { all: {}, group: {}, slots: {} } };
  const placement = place(aws.settings.classes, worker.spec, false);
  await (await prepareSubmit({ settings: aws.settings, batch } as any, { name: "j", group, launch, placement }))();
  return sent;
}

it("passes cdk-nag, and puts every role under the app's permissions boundary", () => {
  expect(nagFindings(slotwise)).toEqual([]);
  const boundaries = new Set(aws.all("IAM::Role").map((role) => role.PermissionsBoundary));
  expect([...boundaries]).toEqual([expect.stringMatching(/:policy\/boundary$/)]);
});

describe("a group's roles", () => {
  it("reach its own buckets and secrets, and nobody else's", async () => {
    const reach = async (group) => {
      const { jobRoleArn, executionRoleArn } = await submitted({}, group);
      const [scans] = aws.all("S3::Bucket").filter(({ id }) => id.startsWith("Scans"));
      const buckets = { scans: `${scans.id}.Arn`, models: "arn:aws:s3:::team-models" };
      return [
        ...Object.keys(buckets).filter((name) =>
          allows(aws.statements(jobRoleArn), "s3:GetObject", `${buckets[name]}/a`),
        ),
        ...["medical", "ml"].filter((path) =>
          allows(aws.statements(executionRoleArn), "ssm:GetParameters", arn("ssm", `parameter/${path}/token`)),
        ),
      ];
    };
    expect(await reach("medical")).toEqual(["scans", "medical"]);
    expect(await reach("vision")).toEqual([]);
    for (const group of ["default", "constructor"]) expect(await reach(group)).toEqual(["models", "ml"]);
  });

  it("are those that the construct exposes, and only run-step may pass them", async () => {
    const { jobRoleArn, executionRoleArn } = await submitted({}, "medical");
    const { jobRole, executionRole } = slotwise.groupRoles.medical;
    expect([jobRoleArn, executionRoleArn]).toEqual(
      [jobRole, executionRole].map((role) => `${resourceOf(role.node.defaultChild).id}.Arn`),
    );
    for (const role of [jobRoleArn, executionRoleArn]) {
      const passers = HANDLERS.filter((name) => allows(aws.statements(aws.lambda(name).Role), "iam:PassRole", role));
      expect(passers).toEqual(["run-step"]);
    }
  });
});

it("logs in to a private registry, and sends the login to no other", async () => {
  const { repositoryCredentials, executionRoleArn } = await submitted({ image: "ghcr.io/team/train:1" });
  expect(repositoryCredentials).toEqual({ credentialsParameter: LOGIN });
  expect(allows(aws.statements(executionRoleArn), "secretsmanager:GetSecretValue", LOGIN)).toBe(true);
  for (const image of ["ghcr.io.example.com/train", "team/ghcr.io", "ghcr.io", "ghcr.io:5000/train"]) {
    expect(await submitted({ image }), image).not.toHaveProperty("repositoryCredentials");
  }
  expect(await submitted({ image: "ghcr.io/team/train" }, "vision")).not.toHaveProperty("repositoryCredentials");
});

describe("tags", () => {
  it("reach hosts and jobs, and nothing that a change of tags would replace", async () => {
    expect(hostsOf("l4-spot").Tags).toEqual({
      team: "research",
      "cost-centre": "ml 42",
      Name: resourceOf(slotwise.jobQueues["l4-spot"]).JobQueueName,
      "slotwise:deployment": aws.settings.deployment,
      "slotwise:refresh": "2027-01",
    });
    expect((await submitted({})).tags).toMatchObject({ "cost-centre": "ml 42", "slotwise:run": "1" });
    const createOnly = ["Batch::JobQueue", "Batch::ComputeEnvironment", "EC2::PlacementGroup"].flatMap(aws.all);
    expect(createOnly.filter((each) => each.Tags)).toEqual([]);
    expect(aws.all("DynamoDB::Table")[0].Tags).toEqual([{ Key: "team", Value: "research" }]);
  });
});

describe("hosts", () => {
  it("boot from a given AMI, and run the deployment's script before their class's", () => {
    expect(hostsOf("cpu").Ec2Configuration).toEqual([{ ImageType: "ECS_AL2023", ImageIdOverride: "ami-0a1b2c3d" }]);
    expect(launchOf("cpu").UserData["Fn::Base64"]).toMatch(/^MIME-Version: 1.0\nContent-Type: multipart\/mixed/);
    expect(scriptsOf("cpu")).toEqual([
      expect.stringContaining("mount -t lustre"),
      "#!/bin/bash\necho everybody",
      "#!/bin/sh\necho class",
    ]);
  });

  it.each([
    [0, []],
    [1, ["mkfs.xfs -f /dev/nvme1n1", "mount -o noatime /dev/nvme1n1 /scratch"]],
    [
      2,
      [
        "mdadm --create /dev/md0 --run --level=0 --raid-devices=2 /dev/nvme1n1 /dev/nvme2n1",
        "mkfs.xfs -f /dev/md0",
        "mount -o noatime /dev/md0 /scratch",
      ],
    ],
  ])("make scratch of %i local disks, and never of the root volume", (disks, expected) => {
    // The script sees only these stand-ins, and awk.
    const folder = temporaryFolder();
    const program = (name, line) => writeFileSync(join(folder, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
    const local = Array.from({ length: disks }, (_, n) => `/dev/nvme${n + 1}n1 Amazon EC2 NVMe Instance Storage`);
    program("lsblk", `echo '${["/dev/nvme0n1 Amazon Elastic Block Store", ...local].join("\n")}'`);
    program("awk", 'exec /usr/bin/awk "$@"');
    for (const name of ["mkdir", "chmod"]) program(name, "");
    for (const name of ["mdadm", "mkfs.xfs", "mount"]) program(name, `echo ${name} "$@" >>"${folder}/calls"`);
    writeFileSync(join(folder, "calls"), "");
    execFileSync("/bin/bash", ["--norc", "-c", scriptsOf("l4")[0]], { env: { PATH: folder } });
    expect(readFileSync(join(folder, "calls"), "utf8").split("\n").slice(0, -1)).toEqual(expected);
  });

  it("give scratch to the jobs of their class only", async () => {
    expect(await submitted({ gpuType: "l4" })).toMatchObject({
      volumes: [{ name: "outputs" }, { name: "scratch", host: { sourcePath: "/scratch" } }],
      mountPoints: [{ sourceVolume: "outputs" }, { sourceVolume: "scratch", containerPath: "/scratch" }],
    });
    expect(await submitted({})).toMatchObject({ volumes: [{ name: "outputs" }] });
  });

  it("have an EFA on every card, in one zone and placement group, and hand them to the job", async () => {
    const [group] = aws.all("EC2::SecurityGroup").map(({ id }) => `${id}.GroupId`);
    expect(launchOf("fabric").NetworkInterfaces).toMatchObject(
      [0, 1, 2, 3].map((NetworkCardIndex) => ({ NetworkCardIndex, InterfaceType: "efa", Groups: [group] })),
    );
    const [cluster, ...others] = aws.all("EC2::PlacementGroup");
    expect([cluster.Strategy, others]).toEqual(["cluster", []]);
    expect(hostsOf("fabric")).toMatchObject({
      PlacementGroup: cluster.id,
      Subnets: [expect.stringContaining("PrivateZone4")],
    });
    expect(hostsOf("fabric").SecurityGroupIds).toBeUndefined();
    expect(aws.all("EC2::SecurityGroupEgress")).toMatchObject([{ GroupId: group, DestinationSecurityGroupId: group }]);
    const { linuxParameters, ulimits } = await submitted({ gpuType: "fabric" });
    expect(linuxParameters).toMatchObject({
      initProcessEnabled: true,
      devices: [0, 1, 2, 3].map((n) => ({ hostPath: `/dev/infiniband/uverbs${n}` })),
    });
    expect(ulimits).toEqual([{ name: "memlock", softLimit: -1, hardLimit: -1 }]);
  });

  it("start in a reservation or a Capacity Block, never on Spot, and still scale to zero", () => {
    const target = (name) => launchOf(name).CapacityReservationSpecification.CapacityReservationTarget;
    expect(["reserved", "block"].map((name) => target(name).CapacityReservationId)).toEqual([
      "cr-0a1b2c3d",
      "cr-4e5f6a7b",
    ]);
    expect(launchOf("reserved").InstanceMarketOptions).toBeUndefined();
    expect(launchOf("block").InstanceMarketOptions).toEqual({ MarketType: "capacity-block" });
    expect(environment("block")).toMatchObject({
      ReplaceComputeEnvironment: true,
      ComputeResources: { AllocationStrategy: "BEST_FIT", MinvCpus: 0 },
    });
    expect(Object.keys(slotwise.jobQueues)).toEqual(["cpu", "l4", "l4-spot", "fabric", "reserved", "block"]);
  });

  it("can be in six zones, each with addresses of its own and a route out", () => {
    const subnets = aws.all("EC2::Subnet");
    expect(new Set(subnets.map((subnet) => subnet.CidrBlock)).size).toBe(12);
    const used = hostsOf("l4").Subnets.map((id) => subnets.find((subnet) => subnet.id === id));
    expect(used.map((subnet) => subnet.AvailabilityZone["Fn::Select"][0])).toEqual([0, 1, 2, 3, 4, 5]);
    for (const { id } of used) {
      const { RouteTableId } = aws.all("EC2::SubnetRouteTableAssociation").find((each) => each.SubnetId === id);
      expect(aws.all("EC2::Route").find((route) => route.RouteTableId === RouteTableId).NatGatewayId).toBeDefined();
    }
  });
});

describe("data", () => {
  it("is under the customer's keys, which roles can use only through the services", () => {
    const key = `${aws.all("KMS::Key")[0].id}.Arn`;
    const { bucket, jobLogGroup, jobRoleArn, groupIdentities } = aws.settings;
    const byId = (id) => aws.resources.find((each) => each.id === id);
    expect(aws.all("DynamoDB::Table").map((table) => table.SSESpecification.KMSMasterKeyId)).toEqual([key, key]);
    expect(byId(bucket).BucketEncryption.ServerSideEncryptionConfiguration).toMatchObject([
      { ServerSideEncryptionByDefault: { KMSMasterKeyID: key } },
    ]);
    expect(byId(jobLogGroup).KmsKeyId).toBe(key);
    expect(aws.all("KMS::Key")[0].KeyPolicy.Statement.at(-1).Principal.Service).toBe("logs.us-east-1.amazonaws.com");
    expect(launchOf("l4").BlockDeviceMappings[0].Ebs).toMatchObject({ Encrypted: true, KmsKeyId: DISK_KEY });

    const via = (role, service) =>
      allows(aws.statements(role), "kms:Decrypt", key, { "kms:ViaService": `${service}.us-east-1.amazonaws.com` });
    for (const name of [...HANDLERS, "declarations", "hooks"])
      expect(via(aws.lambda(name).Role, "dynamodb")).toBe(true);
    for (const role of [jobRoleArn, groupIdentities.vision.jobRoleArn]) {
      expect([via(role, "s3"), via(role, "dynamodb")]).toEqual([true, false]);
    }
  });

  it("is protected from deletion, and so is a stack that holds nothing else", () => {
    const jobLogs = aws.resources.find(({ id }) => id === aws.settings.jobLogGroup);
    for (const each of [...aws.all("DynamoDB::Table"), jobLogs]) {
      expect(each).toMatchObject({ DeletionProtectionEnabled: true, DeletionPolicy: "Retain" });
    }
    expect(aws.all("S3::BucketPolicy")[0].PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: "Deny", Action: "s3:DeleteBucket" }),
    );
    const stack = new SlotwiseStack(newApp(), "Kept", { slotwise: { deletionProtection: true, gpuClasses: {} } });
    expect(stack.terminationProtection).toBe(true);
  });
});

const p4d = { instanceFamilies: ["p4d"] };
it.each([
  [{ gpuClasses: { a100: { efa: true, zone: 1 } } }, "gpuClasses.a100.efa: it needs private subnets"],
  [{ gpuClasses: { l4: { efa: true, zone: 1 } } }, "gpuClasses.l4.efa: this is for one size of host"],
  [{ gpuClasses: { x: { instanceFamilies: ["g6.xlarge"], efa: true } } }, "x.efa: this size is not known to have one"],
  [{ gpuClasses: { x: { ...p4d, capacityBlock: "cr-1" } } }, "x.capacityBlock: its hosts must share an Availability"],
  [{ gpuClasses: { x: { ...p4d, capacityBlock: "cr-1", zone: 1, spot: true } } }, "x.spot: a class with capacityBlock"],
  [{ gpuClasses: { x: { ...p4d, capacityBlock: "cr-1", capacityReservation: "cr-2" } } }, "not both"],
  [{ gpuClasses: { x: { ...p4d, capacityBlock: "cr-1", placementGroup: true } } }, "cannot join a new placement group"],
  [{ cpuClass: { zone: 4 } }, "cpuClass.zone: the network has 3 subnets, not 4"],
  [{ cpuClass: { scratch: true } }, 'cpuClass: unknown field "scratch"'],
  [{ userData: "#".repeat(13_000) }, "userData: expected at most 12 KB"],
  [{ zones: 2 }, "zones: expected at least 3"],
  [{ costTags: { "slotwise:run": "1" } }, "are reserved"],
  [{ hostPrices: { "g5.xlarg": 1 } }, 'Did you mean "g5.xlarge"?'],
  [{ groupRoles: { a: { bucket: [] } } }, 'groupRoles.a: unknown field "bucket"'],
  [{ groupRoles: { a: null } }, "groupRoles.a: "],
  [{ registryCredentials: { "https://ghcr.io": LOGIN } }, "expected a registry's host"],
  [{ kmsKey: "alias/data" }, "kmsKey: expected a KMS key or its ARN"],
  [{ deletionProtection: true, retainData: false }, "deletionProtection: this keeps the data"],
])("refuses settings that cannot work: %#", (props, message) => {
  expect(() => construct(props)).toThrow(message);
});

describe("peers", () => {
  it("lets a partner in by its external id, to the routes that it needs and no others", () => {
    const [{ id: api }] = aws.all("ApiGatewayV2::Api");
    const routesOf = (name) => {
      const statements = aws.statements(`${resourceOf(slotwise.partnerRoles[name].node.defaultChild).id}.Arn`);
      expect(statements.map(({ Action }) => Action)).toEqual(statements.map(() => "execute-api:Invoke"));
      const may = ({ method, path }) =>
        allows(
          statements,
          "execute-api:Invoke",
          arn("execute-api", `${api}/$default/${method}${path.replace(/{\w+}/g, "x")}`),
        );
      return Object.values(routes)
        .filter(may)
        .map(({ path }) => path);
    };
    const forPeers = Object.values(routes)
      .filter(({ permission }) => permission === "peer")
      .map(({ path }) => path);
    expect(routesOf("clinic")).toEqual(forPeers);
    expect(routesOf("office").sort()).toEqual([...forPeers, "/v1/uploads"].sort());

    const clinic = resourceOf(slotwise.partnerRoles.clinic.node.defaultChild);
    expect(clinic.AssumeRolePolicyDocument.Statement).toMatchObject([
      {
        Principal: { AWS: "arn:aws:iam::210987654321:root" },
        Condition: { StringEquals: { "sts:ExternalId": "clinic-42" } },
      },
    ]);
    expect(aws.settings.partners).toContain(`${clinic.id}.Arn`);
  });

  it("lets the Lambdas use the peers' secrets and roles, and no others", () => {
    for (const name of ["api", "run-step", "reconciler"]) {
      const statements = aws.statements(aws.lambda(name).Role);
      const reads = (secret) =>
        allows(statements, "secretsmanager:GetSecretValue", arn("secretsmanager", `secret:${secret}-a1B2c3`));
      expect(["peers/lab", "later/one", "peers/lab-2", "ghcr"].map(reads)).toEqual([true, true, false, false]);
      expect([PEER_ROLE, `${PEER_ROLE}-2`].map((role) => allows(statements, "sts:AssumeRole", role))).toEqual([
        true,
        false,
      ]);
    }
    expect(Object.keys(JSON.parse(aws.all("Custom::SlotwiseDeclarations")[0].Declarations).peers)).toEqual([
      "lab",
      "cloud",
    ]);
  });
});
