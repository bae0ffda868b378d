import type { HostSize } from "../shared/contract/settings.ts";
import { type Config, type GpuClassConfig, settingError } from "./config.ts";
import { defaultGpuClasses, FAMILIES, type NominalHost } from "./gpu-catalogue.ts";

/** One class, with every default filled in. Sizes are MiB. */
export interface Capacity {
  name: string;
  gpuType?: string;
  instanceTypes: string[];
  gpuMemory: number;
  hosts: HostSize[];
  disk: number;
  hourlyPrice: number;
  maxvCpus: number;
  spot: boolean;
  spotCeiling?: number;
}

const GIB = 1024;

/** From Batch's `default_x86_64`, which picks general families that the Region sells. */
const CPU_HOSTS = [2, 4, 8, 16, 32, 64].map((cpus): NominalHost => [0, cpus, 8 * cpus]);

/** The CPU class, then the GPU classes. */
export function planCapacity(config: Config, region: string): Capacity[] {
  const gpuClasses = config.gpuClasses ?? Object.fromEntries(defaultGpuClasses(region).map((name) => [name, {}]));
  const { disk = 100 * GIB, hourlyPrice = 0.05 } = config.cpuClass;
  const cpu = { name: "cpu", instanceTypes: ["default_x86_64"], gpuMemory: 0, disk, hourlyPrice };
  return [
    { ...cpu, ...scaling("cpuClass", config.cpuClass, CPU_HOSTS) },
    ...Object.entries(gpuClasses).map(([name, given]) => gpuCapacity(name, given)),
  ];
}

function gpuCapacity(name: string, given: GpuClassConfig): Capacity {
  const field = `gpuClasses.${name}`;
  const instanceTypes = given.instanceFamilies ?? [builtInFamily(field, name)];
  const known = instanceTypes.flatMap((type) => lookUp(type) ?? []);
  const unknown = instanceTypes.find((type) => !lookUp(type));
  const gpus = [...new Set(known.map((family) => family.gpu))];
  if (gpus.length > 1)
    throw settingError(`${field}: a class has one kind of GPU, but these have ${gpus.join(" and ")}`);

  const family = unknown === undefined ? known[0] : undefined;
  const gpuMemory = given.gpuMemory ?? (family && family.gpuMemory * GIB);
  const hourlyPrice = given.hourlyPrice ?? family?.hourlyPrice;
  const hosts =
    given.hosts?.map((host): NominalHost => [host.gpus, host.cpus, host.memory / GIB]) ??
    (family && known.flatMap((each) => each.hosts));
  if (gpuMemory === undefined || hourlyPrice === undefined || hosts === undefined) {
    const families = [...FAMILIES.keys()].join(", ");
    throw settingError(`${field}: "${unknown}" is not a size of ${families}, so set gpuMemory, hourlyPrice and hosts`);
  }
  const gpuType = family?.gpu ?? name;
  const disk = given.disk ?? 500 * GIB;
  return { name, gpuType, instanceTypes, gpuMemory, hourlyPrice, disk, ...scaling(field, given, hosts) };
}

function builtInFamily(field: string, name: string): string {
  const found = [...FAMILIES].find(([, family]) => family.gpu === name);
  if (found) return found[0];
  const builtIn = new Set([...FAMILIES.values()].map((family) => family.gpu));
  throw settingError(`${field}: set instanceFamilies, or use a built-in class: ${[...builtIn].join(", ")}`);
}

/** What the catalogue knows about `g5` or `g5.xlarge`. */
function lookUp(instanceType: string) {
  const [familyName = "", size] = instanceType.split(".");
  const family = FAMILIES.get(familyName);
  const hosts = Object.entries(family?.sizes ?? {}).flatMap(([name, host]) => (!size || name === size ? [host] : []));
  return family && hosts.length > 0 ? { ...family, hosts } : undefined;
}

function scaling(
  field: string,
  given: Config["cpuClass"],
  nominal: NominalHost[],
): Pick<Capacity, "maxvCpus" | "hosts" | "spot" | "spotCeiling"> {
  const fewestCpus = Math.min(...nominal.map(([, cpus]) => cpus));
  const maxvCpus = given.maxvCpus ?? Math.max(256, 4 * fewestCpus);
  if (maxvCpus < fewestCpus) {
    throw settingError(`${field}.maxvCpus: expected at least ${fewestCpus}, the smallest host, not ${maxvCpus}`);
  }
  const hosts = largestOf(nominal.filter(([, cpus]) => cpus <= maxvCpus)).map(
    ([gpus, cpus, gibibytes]): HostSize => [gpus, cpus, schedulable(gibibytes * GIB)],
  );
  return { maxvCpus, hosts, spot: given.spot ?? true, spotCeiling: given.spotCeiling };
}

/** Smallest first, without those that a larger host with as many GPUs covers. Batch picks the actual size. */
function largestOf(hosts: NominalHost[]): NominalHost[] {
  const sorted = hosts.toSorted((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
  return sorted.filter(
    ([gpus, , memory], index) => !sorted.slice(index + 1).some((later) => later[0] === gpus && later[2] >= memory),
  );
}

/** The kernel and the ECS agent keep some memory, and a job that asks for more than is left never starts. */
function schedulable(mebibytes: number): number {
  return Math.floor(mebibytes * 0.93) - 256;
}
