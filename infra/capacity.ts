import { unknownName } from "../shared/contract/errors.ts";
import type { HostSize } from "../shared/contract/settings.ts";
import { CPU_SIZES, FAMILIES, SIZE_REGIONS, type Size } from "./catalogue.ts";
import { type Config, type GpuClassConfig, settingError } from "./config.ts";
import { type HostOptions, hostOptionsOf } from "./host-options.ts";
import { familyOfClass } from "./regions.ts";

/** One class, with every default filled in. Sizes are MiB. */
export interface Capacity {
  name: string;
  gpuType?: string;
  instanceTypes: string[];
  gpuMemory: number;
  hosts: HostSize[];
  disk: number;
  hourlyPrice?: number;
  maxCpus: number;
  spot: boolean;
  spotCeiling?: number;
  options: HostOptions;
}

const GIB = 1024;

/** For an account in a Region, and it cannot be raised. The same goes for compute environments. */
const MOST_QUEUES = 50;

const SIZES = new Map<string, Size>([
  ...Object.entries(CPU_SIZES),
  ...[...FAMILIES].flatMap(([family, { sizes }]) =>
    Object.entries(sizes).map(([name, size]) => [`${family}.${name}`, size] as const),
  ),
]);

/** The CPU class, then the GPU classes. */
export function planCapacity(config: Config, gpuClasses: Record<string, GpuClassConfig>, region: string): Capacity[] {
  const unknown = Object.keys(config.hostPrices).find((type) => !SIZES.has(type));
  if (unknown) throw settingError(`hostPrices: ${unknownName("size", unknown, [...SIZES.keys()]).message}`);
  const { cpuClass } = config;
  const cpuHosts = Object.keys(CPU_SIZES).flatMap((type) => hostOf(type, config, cpuClass));
  const capacities = [
    {
      ...{ name: "cpu", instanceTypes: ["default_x86_64"], gpuMemory: 0, disk: cpuClass.disk ?? 100 * GIB },
      ...scaling("cpuClass", cpuClass, cpuHosts),
      ...hostOptionsOf("cpuClass", cpuClass, config),
    },
    ...Object.entries(gpuClasses).map(([name, given]) => gpuCapacity(name, given, config, region)),
  ];
  const queues = capacities.reduce((sum, { spot }) => sum + (spot ? 2 : 1), 0);
  if (queues > MOST_QUEUES) {
    throw settingError(`gpuClasses: they need ${queues} queues, and Batch allows ${MOST_QUEUES} in a Region`);
  }
  return capacities;
}

function gpuCapacity(name: string, given: GpuClassConfig, config: Config, region: string): Capacity {
  const field = `gpuClasses.${name}`;
  const instanceTypes = given.instanceFamilies ?? [builtInFamily(field, name)];
  const known = instanceTypes.filter((type) => FAMILIES.has(type) || (SIZES.has(type) && !(type in CPU_SIZES)));
  const families = known.flatMap((type) => FAMILIES.get(type.split(".")[0] ?? "") ?? []);
  const gpus = [...new Set(families.map((family) => family.gpu))];
  if (gpus.length > 1)
    throw settingError(`${field}: a class has one kind of GPU, but these have ${gpus.join(" and ")}`);

  const unknown = instanceTypes.find((type) => !known.includes(type));
  const family = unknown === undefined ? families[0] : undefined;
  const listed = family ? known.flatMap((type) => sizesOf(type, region)) : [];
  const listedHosts = listed.flatMap((type) => hostOf(type, config, given));
  const hosts = given.hosts?.map((host) => ownHost(host, listedHosts)) ?? listedHosts;
  const gpuMemory = given.gpuMemory ?? (family && family.gpuMemory * GIB);
  if (!gpuMemory || hosts.length === 0 || hosts.some((host) => (host[3] ?? given.hourlyPrice) === undefined)) {
    const names = [...FAMILIES.keys()].join(", ");
    throw settingError(`${field}: "${unknown}" is not a size of ${names}, so set gpuMemory, hourlyPrice and hosts`);
  }
  const efaCards = listed.length === 1 ? SIZES.get(listed[0] ?? "")?.[4] : undefined;
  return {
    ...{ name, gpuType: family?.gpu ?? name, instanceTypes, gpuMemory, disk: given.disk ?? 500 * GIB },
    ...scaling(field, given, hosts),
    ...hostOptionsOf(field, given, config, { sizes: hosts.length, efaCards }),
  };
}

function builtInFamily(field: string, name: string): string {
  const family = familyOfClass(name);
  if (family) return family;
  const builtIn = new Set([...FAMILIES.values()].map(({ gpu }) => gpu));
  throw settingError(`${field}: set instanceFamilies, or use a built-in class: ${[...builtIn].join(", ")}`);
}

/** What Batch may start for `g5` or `g5.xlarge`. */
function sizesOf(instanceType: string, region: string): string[] {
  const family = FAMILIES.get(instanceType);
  if (!family) return [instanceType];
  const sizes = Object.keys(family.sizes).map((size) => `${instanceType}.${size}`);
  return sizes.filter((size) => SIZE_REGIONS[size]?.includes(region) ?? true);
}

/** A class's own `hourlyPrice` takes the place of list prices. */
function hostOf(type: string, { hostPrices }: Config, given: Config["cpuClass"]): HostSize[] {
  const size = SIZES.get(type);
  if (!size) return [];
  const [gpus, cpus, gibibytes, listPrice] = size;
  const price = given.hourlyPrice === undefined ? (hostPrices[type] ?? listPrice) : given.hourlyPrice * (gpus || cpus);
  return [[gpus, cpus, schedulable(gibibytes * GIB), price, type]];
}

/** In a known family, a host that was given no price has that of the smallest size that holds it. */
function ownHost(given: NonNullable<GpuClassConfig["hosts"]>[number], listed: HostSize[]): HostSize {
  const { gpus, cpus, hourlyPrice } = given;
  const memory = schedulable(given.memory);
  const like = listed.find((host) => host[0] >= gpus && host[1] >= cpus && host[2] >= memory) ?? listed.at(-1);
  const price = hourlyPrice ?? like?.[3];
  return price === undefined ? [gpus, cpus, memory] : [gpus, cpus, memory, price];
}

function scaling(
  field: string,
  given: Config["cpuClass"],
  hosts: HostSize[],
): Pick<Capacity, "maxCpus" | "hosts" | "hourlyPrice" | "spotCeiling"> {
  const fewestCpus = (some: HostSize[]): number => Math.min(...some.map(([, cpus]) => cpus));
  // A size that only some Regions sell must not shrink its class there.
  const usual = hosts.filter(([, , , , type = ""]) => !(type in SIZE_REGIONS));
  const maxCpus = given.maxvCpus ?? Math.max(256, 4 * fewestCpus(usual.length > 0 ? usual : hosts));
  if (maxCpus < fewestCpus(hosts)) {
    throw settingError(`${field}.maxvCpus: expected at least ${fewestCpus(hosts)}, the smallest host, not ${maxCpus}`);
  }
  const allowed = hosts.filter(([, cpus]) => cpus <= maxCpus);
  const smallestFirst = allowed.toSorted((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
  return { maxCpus, hosts: smallestFirst, hourlyPrice: given.hourlyPrice, spotCeiling: given.spotCeiling };
}

/** The kernel and the ECS agent keep some memory, and a job that asks for more than is left never starts. */
function schedulable(mebibytes: number): number {
  return Math.floor(mebibytes * 0.93) - 256;
}
