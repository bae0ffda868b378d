import type { ContainerProperties } from "@aws-sdk/client-batch";
import { type ComputeClass, SCRATCH_FOLDER, type Settings } from "../../contract/settings.ts";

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

/** What a container needs to use its class's local disks and Elastic Fabric Adapters. */
export function hostAccess({ scratch, efaDevices }: Partial<ComputeClass> = {}): ContainerProperties {
  return {
    ...(scratch && {
      volumes: [{ name: "scratch", host: { sourcePath: SCRATCH_FOLDER } }],
      mountPoints: [{ sourceVolume: "scratch", containerPath: SCRATCH_FOLDER }],
    }),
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
