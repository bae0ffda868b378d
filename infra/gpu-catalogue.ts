/** Nominal GPUs, vCPUs and GiB of memory. */
export type NominalHost = [gpus: number, cpus: number, gibibytes: number];

interface Family {
  /** The built-in class that it belongs to. */
  gpu: string;
  /** GiB per GPU. */
  gpuMemory: number;
  /** On-Demand US dollars an hour in us-east-1 for its smallest size, divided by that size's GPUs. */
  hourlyPrice: number;
  sizes: Record<string, NominalHost>;
}

const G4_SIZES: Family["sizes"] = {
  xlarge: [1, 4, 16],
  "2xlarge": [1, 8, 32],
  "4xlarge": [1, 16, 64],
  "8xlarge": [1, 32, 128],
  "16xlarge": [1, 64, 256],
  "12xlarge": [4, 48, 192],
};
const G5_SIZES: Family["sizes"] = { ...G4_SIZES, "24xlarge": [4, 96, 384], "48xlarge": [8, 192, 768] };
const G6E_SIZES: Family["sizes"] = Object.fromEntries(
  Object.entries(G5_SIZES).map(([size, [gpus, cpus, gibibytes]]) => [size, [gpus, cpus, 2 * gibibytes]]),
);
const P4_SIZES: Family["sizes"] = { "24xlarge": [8, 96, 1152] };
const P5_SIZES: Family["sizes"] = { "48xlarge": [8, 192, 2048] };

/** A built-in class uses the first family that has its GPU. */
export const FAMILIES = new Map<string, Family>([
  ["g4dn", { gpu: "t4", gpuMemory: 16, hourlyPrice: 0.53, sizes: G4_SIZES }],
  ["g6", { gpu: "l4", gpuMemory: 24, hourlyPrice: 0.81, sizes: G5_SIZES }],
  ["g5", { gpu: "a10g", gpuMemory: 24, hourlyPrice: 1.01, sizes: G5_SIZES }],
  ["g6e", { gpu: "l40s", gpuMemory: 48, hourlyPrice: 1.87, sizes: G6E_SIZES }],
  ["p4d", { gpu: "a100", gpuMemory: 40, hourlyPrice: 2.75, sizes: P4_SIZES }],
  ["p4de", { gpu: "a100-80", gpuMemory: 80, hourlyPrice: 3.44, sizes: P4_SIZES }],
  ["p5", { gpu: "h100", gpuMemory: 80, hourlyPrice: 6.88, sizes: P5_SIZES }],
  ["p5en", { gpu: "h200", gpuMemory: 141, hourlyPrice: 7.92, sizes: P5_SIZES }],
  ["p5e", { gpu: "h200", gpuMemory: 141, hourlyPrice: 7.92, sizes: P5_SIZES }],
]);

const CLASSES_BY_REGION: Record<string, string[]> = {
  "us-east-1": ["t4", "l4", "a10g", "l40s", "a100", "h100"],
  "us-east-2": ["t4", "l4", "a10g", "l40s", "a100", "h100"],
  "us-west-2": ["t4", "l4", "a10g", "l40s", "a100", "h100"],
  "eu-central-1": ["t4", "l4", "a10g", "a100"],
  "eu-west-1": ["t4", "a10g", "a100"],
  "ap-northeast-1": ["t4", "l4", "a10g", "a100"],
};

/** Batch refuses a family that the Region does not sell, which fails the whole stack. So the default errs low. */
export function defaultGpuClasses(region: string): string[] {
  return CLASSES_BY_REGION[region] ?? ["t4"];
}
