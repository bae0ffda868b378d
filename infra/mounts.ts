import { CfnSecurityGroupIngress } from "aws-cdk-lib/aws-ec2";
import type { IRole } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import type { Mount } from "../shared/contract/settings.ts";
import type { Config } from "./config.ts";
import { allow } from "./job-roles.ts";
import type { Names } from "./names.ts";
import type { Network } from "./network.ts";

export const NFS_PORT = 2049;
const WRITE = "elasticfilesystem:ClientWrite";
export const EFS_ACTIONS = ["elasticfilesystem:ClientMount", WRITE, "elasticfilesystem:ClientRootAccess"];

type Ports = [from: number, to: number];

/** Lustre's servers also connect to their clients on these. */
const LUSTRE_PORTS: Ports[] = [
  [988, 988],
  [1018, 1023],
];

const IN_JOBS = "/mnt/slotwise";
const ON_HOSTS = "/mnt/slotwise-lustre";

/**
 * Batch has no Lustre volumes, so hosts mount them at boot. Docker would make a missing folder, and the job would see
 * no data and lose what it wrote. So a failure leaves a file in the way, and only the jobs that ask for it fail.
 */
export function lustreScripts({ mounts }: Config): string[] {
  const lines = Object.entries(mounts).flatMap(([name, { lustre, path = "", readOnly }]) => {
    if (!lustre) return [];
    const folder = `${ON_HOSTS}/${name}`;
    const mount = `mount -t lustre -o ${readOnly ? "ro," : ""}relatime,flock ${lustre} ${folder}/root`;
    const block = `umount ${folder}/root; rmdir ${folder}/root ${folder} && touch ${folder}`;
    return `mkdir -p ${folder}/root && ${mount} && [ -d ${folder}/root${path} ] || { ${block}; }`;
  });
  return lines.length > 0 ? [["command -v mount.lustre || dnf install -y lustre-client", ...lines].join("\n")] : [];
}

/** Lets jobs reach the file systems of `mounts`, and says how a job definition names each. */
export function connectMounts(
  scope: Construct,
  { mounts }: Config,
  { names, network, jobRoles }: { names: Names; network: Network; jobRoles: IRole[] },
): Record<string, Mount> {
  const hosts = network.securityGroup.securityGroupId;
  // Mounts may share a security group, and EC2 refuses a rule that it has already.
  const opened = new Set<string>();
  const open = (id: string, groupId: string, sourceSecurityGroupId: string, [fromPort, toPort]: Ports): void => {
    const rule = { groupId, sourceSecurityGroupId, ipProtocol: "tcp", fromPort, toPort };
    if (!opened.has(JSON.stringify(rule))) new CfnSecurityGroupIngress(scope, `Mount-${id}-${fromPort}`, rule);
    opened.add(JSON.stringify(rule));
  };

  const connect = (
    name: string,
    { efs, accessPoint, path, readOnly, securityGroupId }: Config["mounts"][string],
  ): Mount => {
    const seen = { path: `${IN_JOBS}/${name}`, readOnly };
    if (securityGroupId) {
      for (const ports of efs ? [[NFS_PORT, NFS_PORT] satisfies Ports] : LUSTRE_PORTS) {
        open(`${name}-In`, securityGroupId, hosts, ports);
        if (!efs) open(`${name}-Back`, hosts, securityGroupId, ports);
      }
    }
    if (!efs) return { ...seen, hostPath: `${ON_HOSTS}/${name}/root${path ?? ""}` };
    const actions = EFS_ACTIONS.filter((action) => !readOnly || action !== WRITE);
    const through = accessPoint && names.arn("elasticfilesystem", `access-point/${accessPoint}`);
    const conditions = through ? { StringEquals: { "elasticfilesystem:AccessPointArn": through } } : undefined;
    for (const role of jobRoles)
      allow(role, actions, [names.arn("elasticfilesystem", `file-system/${efs}`)], conditions);
    return { ...seen, efs: { fileSystemId: efs, accessPointId: accessPoint, rootDirectory: path } };
  };
  return Object.fromEntries(Object.entries(mounts).map(([name, mount]) => [name, connect(name, mount)]));
}
