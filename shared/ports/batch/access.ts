import type { ContainerProperties } from "@aws-sdk/client-batch";
import { type ComputeClass, type Mount, SCRATCH_FOLDER, type Settings } from "../../contract/settings.ts";

/** The roles of a group's jobs, and their login to the image's registry. A submit can override none of them. */
export function identityOf(settings: Settings, group: string, image: string): ContainerProperties {
  const { jobRoleArn, executionRoleArn, registryCredentials } = ownValue(settings.groupIdentities, group) ?? settings;
  const credentialsParameter = ownValue(registryCredentials, registryOf(image));
  return {
    jobRoleArn,
    executionRoleArn,
    ...(credentialsParameter && { repositoryCredentials: { credentialsParameter } }),
  };
}

/** The folders that a container gets from outside: the outputs, the mounts that it names and its class's local disks. */
export function volumesOf(settings: Settings, mounts: string[] = [], hosts?: ComputeClass): ContainerProperties {
  const all: [string, Mount | undefined][] = [
    ["outputs", settings.outputs],
    ["scratch", hosts?.scratch ? { path: SCRATCH_FOLDER, hostPath: SCRATCH_FOLDER } : undefined],
    ...[...new Set(mounts)]
      .sort()
      .map((name): [string, Mount | undefined] => [`mount-${name}`, settings.mounts?.[name]]),
  ];
  const wanted = all.flatMap(([name, mount]) => (mount?.efs || mount?.hostPath ? [{ name, ...mount }] : []));
  if (wanted.length === 0) return {};
  return {
    volumes: wanted.map(({ name, efs, hostPath }) => {
      if (!efs) return { name, host: { sourcePath: hostPath } };
      const { accessPointId, ...fileSystem } = efs;
      // Batch takes IAM and access points only with encryption in transit.
      const authorizationConfig = { accessPointId, iam: "ENABLED" } as const;
      return {
        name,
        efsVolumeConfiguration: { ...fileSystem, transitEncryption: "ENABLED", authorizationConfig },
      };
    }),
    mountPoints: wanted.map(({ name, path, readOnly }) => ({
      sourceVolume: name,
      containerPath: path,
      ...(readOnly && { readOnly }),
    })),
  };
}

/** What a container needs to use its class's Elastic Fabric Adapters. */
export function hostAccess({ efaDevices }: Partial<ComputeClass> = {}): ContainerProperties {
  return {
    ...(efaDevices && {
      linuxParameters: {
        devices: Array.from({ length: efaDevices }, (_, index) => ({ hostPath: `/dev/infiniband/uverbs${index}` })),
      },
      // An adapter pins the memory that it sends from.
      ulimits: [{ name: "memlock", softLimit: -1, hardLimit: -1 }],
    }),
  };
}

/** As Docker reads a name: its first part is a host only if it has a dot or a port. */
function registryOf(image: string): string {
  return /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.[1]?.toLowerCase() ?? "docker.io";
}

/** A group may be named `constructor`. */
function ownValue<T>(map: Record<string, T> = {}, key: string): T | undefined {
  return Object.hasOwn(map, key) ? map[key] : undefined;
}
