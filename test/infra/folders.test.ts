import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { Stack } from "aws-cdk-lib";
import { beforeAll, expect, it } from "vitest";
import { inheritedFrom, NO_SETTINGS } from "../../shared/engine/groups/store.ts";
import { prepareSubmit } from "../../shared/ports/batch/submit.ts";
import { workersOf } from "../../shared/rules/spec/effective.ts";
import { place } from "../../shared/rules/spec/placement.ts";
import { secretObstacle } from "../../shared/rules/spec/secrets.ts";
import { temporaryFolder } from "../support/local.ts";
import { allows, arn, construct, deployed } from "./synthesise.ts";

const LUSTRE = "fs-0a1b2c3d.fsx.us-east-1.amazonaws.com@tcp:/abcd";
const synthesised = (props) => deployed(Stack.of(construct({ gpuClasses: { a10g: {} }, monitoring: false, ...props })));

let aws: ReturnType<typeof deployed>;
beforeAll(() => {
  aws = synthesised({
    natGateways: 1,
    groupRoles: { medical: {} },
    mounts: {
      data: { efs: "fs-0a", path: "/sets", readOnly: true, securityGroupId: "sg-0a" },
      cache: { efs: "fs-0b", accessPoint: "fsap-0b", securityGroupId: "sg-0a" },
      fast: { lustre: LUSTRE, readOnly: true, securityGroupId: "sg-0c" },
    },
  });
});

/** What Batch is told for a spec: the container of its definition, and its overrides. */
async function sent(spec, settings = aws.settings) {
  const told: any = {};
  const batch = {
    describeJobDefinitions: async () => ({}),
    registerJobDefinition: async ({ containerProperties, nodeProperties }) => {
      told.container = containerProperties ?? nodeProperties.nodeRangeProperties[0].container;
    },
    submitJob: async ({ containerOverrides, nodeOverrides }) => {
      const { command, environment } = containerOverrides ?? nodeOverrides.nodePropertyOverrides[0].containerOverrides;
      return Object.assign(told, {
        command,
        env: Object.fromEntries(environment.map(({ name, value }) => [name, value])),
      });
    },
  };
  const [worker] = workersOf({ command: ["--epochs", "3"], ...spec }, {});
  const launch = { runId: "7.train", attempt: 1, worker, slots: [0], inherited: inheritedFrom({}, NO_SETTINGS) };
  const job = { name: "job", group: "default", launch, placement: place(settings.classes, worker.spec, false) };
  await (await prepareSubmit({ batch, settings } as any, job))();
  return told;
}

it("gives an image with an ENTRYPOINT, or without sh, its bare arguments and its folders", async () => {
  const { command, env, container } = await sent({ mounts: ["fast", "data"] });
  expect(command).toEqual(["--epochs", "3"]);
  expect(env).toMatchObject({
    SLOTWISE_OUTPUT: expect.stringMatching(/^s3:.*\/outputs\/7\/train$/),
    SLOTWISE_OUTPUT_DIR: "/mnt/slotwise-outputs/7/train",
    SLOTWISE_PIPELINE_OUTPUT_DIR: "/mnt/slotwise-outputs/7",
    SLOTWISE_MOUNT_DATA: "/mnt/slotwise/data",
  });
  expect(container.mountPoints).toEqual([
    { sourceVolume: "outputs", containerPath: "/mnt/slotwise-outputs" },
    { sourceVolume: "mount-data", containerPath: "/mnt/slotwise/data", readOnly: true },
    { sourceVolume: "mount-fast", containerPath: "/mnt/slotwise/fast", readOnly: true },
  ]);
  const [[{ id: fileSystemId }], [{ id: accessPointId }]] = [aws.all("EFS::FileSystem"), aws.all("EFS::AccessPoint")];
  expect(container.volumes).toMatchObject([
    {
      efsVolumeConfiguration: {
        fileSystemId,
        transitEncryption: "ENABLED",
        authorizationConfig: { accessPointId, iam: "ENABLED" },
      },
    },
    { efsVolumeConfiguration: { fileSystemId: "fs-0a", rootDirectory: "/sets" } },
    { host: { sourcePath: "/mnt/slotwise-lustre/fast/root" } },
  ]);
});

it("keeps the outputs encrypted and billed by use, reachable from every zone, and open to any image's user", () => {
  const [[fileSystem], [accessPoint], targets] = ["FileSystem", "AccessPoint", "MountTarget"].map((type) =>
    aws.all(`EFS::${type}`),
  );
  expect(fileSystem).toMatchObject({
    Encrypted: true,
    ThroughputMode: "elastic",
    LifecyclePolicies: [{ TransitionToIA: "AFTER_14_DAYS" }],
    UpdateReplacePolicy: "Retain",
  });
  expect(accessPoint.PosixUser).toEqual({ Uid: "0", Gid: "0" });
  // The same with and without NAT gateways, since a zone cannot have its old and its new one at once.
  expect(targets.map(({ SubnetId }) => SubnetId)).toEqual(Array(3).fill(expect.stringContaining("PublicSubnet")));
  const lambda = aws.lambda("outputs");
  expect(lambda.FileSystemConfigs).toEqual([
    { Arn: `${accessPoint.id}.Arn`, LocalMountPath: aws.settings.outputs.path },
  ]);
  expect(lambda.DependsOn).toEqual(expect.arrayContaining(targets.map(({ id }) => id)));
  for (const role of [lambda.Role, aws.settings.jobRoleArn, aws.settings.groupIdentities.medical.jobRoleArn]) {
    const through = { "elasticfilesystem:AccessPointArn": `${accessPoint.id}.Arn` };
    const can = (action, keys) =>
      allows(aws.statements(role), `elasticfilesystem:${action}`, `${fileSystem.id}.Arn`, keys);
    expect([can("ClientWrite", through), can("ClientRootAccess", through), can("ClientMount", {})]).toEqual([
      true,
      true,
      false,
    ]);
  }
});

it("opens each mount to the hosts once, and lets no job write to a read-only one", () => {
  const rules = aws.all("EC2::SecurityGroupIngress").filter(({ GroupId }) => GroupId.startsWith("sg-"));
  expect(rules.map(({ GroupId, FromPort }) => `${GroupId} ${FromPort}`)).toEqual([
    "sg-0a 2049",
    "sg-0c 988",
    "sg-0c 1018",
  ]);
  const can = (action) =>
    allows(
      aws.statements(aws.settings.jobRoleArn),
      `elasticfilesystem:${action}`,
      arn("elasticfilesystem", "file-system/fs-0a"),
    );
  expect([can("ClientMount"), can("ClientWrite")]).toEqual([true, false]);
});

it.each([true, false])("leaves a folder for Docker only if a host could mount Lustre: %s", (works) => {
  const userData = aws.all("EC2::LaunchTemplate")[0].LaunchTemplateData.UserData["Fn::Base64"];
  const root = temporaryFolder();
  const script = /#!\/bin\/bash\n(.*?)\n\n/s.exec(userData)[1].replaceAll("/mnt/slotwise-lustre", root);
  const standIns = `dnf() { :; }; umount() { :; }; mount() { echo "$*"; ${works}; }`;
  const printed = execFileSync("sh", ["-c", `${standIns}\n${script}`], { encoding: "utf8" });
  expect(printed).toContain(`-t lustre -o ro,relatime,flock ${LUSTRE} ${root}/fast/root`);
  expect(statSync(`${root}/fast`).isDirectory()).toBe(works);
});

it("can do without the file system", async () => {
  const without = synthesised({ outputFileSystem: false });
  expect([without.all("EFS::FileSystem"), without.lambda("outputs")]).toEqual([[], undefined]);
  const { env, container } = await sent({}, without.settings);
  expect([env.SLOTWISE_OUTPUT_DIR, container.volumes]).toEqual([undefined, undefined]);
});

it("puts it in somebody's own VPC only when asked", () => {
  const own = { vpcId: "vpc-0a", subnetIds: ["subnet-0a", "subnet-0b"] };
  const subnets = (props) =>
    synthesised({ ...own, ...props })
      .all("EFS::MountTarget")
      .map(({ SubnetId }) => SubnetId);
  expect(subnets({})).toEqual([]);
  expect(subnets({ outputSubnetIds: ["subnet-0b"] })).toEqual(["subnet-0b"]);
});

it.each([
  [{ mounts: { a: {} } }, "either efs or lustre"],
  [{ mounts: { a: { efs: "fs-0a", accessPoint: "fsap-0a", path: "/x" } } }, "has its own path"],
  [{ mounts: { a: { lustre: LUSTRE, path: "/x/../.." } } }, "mounts.a.path"],
  [{ mounts: { a: { efs: "fs-0a" }, A: { efs: "fs-0b" } } }, "both become SLOTWISE_MOUNT_A"],
  [{ outputSubnetIds: ["subnet-0a"] }, "set vpcId"],
])("refuses %j", (props, message) => {
  expect(() => construct(props)).toThrow(message);
});

it("keeps NCCL off Batch's link-local interface, unless the run says otherwise", async () => {
  const interfaceOf = async (spec, settings?) => (await sent(spec, settings)).env.NCCL_SOCKET_IFNAME;
  expect(await interfaceOf({ nodes: 2 })).toBe("^docker,lo,ecs");
  expect(await interfaceOf({ nodes: 2, env: { NCCL_SOCKET_IFNAME: "eth0" } })).toBe("eth0");
  expect(await interfaceOf({})).toBeUndefined();
  expect(await interfaceOf({ nodes: 2 }, { ...aws.settings, hostProcesses: true })).toBeUndefined();
});

it("takes no driver capability from a GPU job's image", async () => {
  expect((await sent({ gpus: 1 })).container.environment).toEqual([
    { name: "NVIDIA_DRIVER_CAPABILITIES", value: "all" },
  ]);
});

it("gives ECS a secret's name alone, or with all three parts of its suffix", async () => {
  const whole = arn("secretsmanager", "secret:db-a1B2c3");
  const references = [
    "secretsmanager:db",
    "secretsmanager:db:key",
    "secretsmanager:db:key:AWSPREVIOUS",
    `${whole}:key`,
    `${whole}:key::`,
  ];
  const { container } = await sent({ secrets: Object.fromEntries(references.map((each, at) => [`S${at}`, each])) });
  expect(container.secrets.map(({ valueFrom }) => valueFrom.split(":secret:")[1])).toEqual([
    "db",
    "db:key::",
    "db:key:AWSPREVIOUS:",
    "db-a1B2c3:key::",
    "db-a1B2c3:key::",
  ]);
  expect(secretObstacle("secretsmanager:db:a:b:c:d")).toContain(":KEY:STAGE:VERSION");
});
