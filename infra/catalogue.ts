// What EC2 sells, where, and for how much. This file holds every size, price and Region that the stack knows.
//
// Prices   On-Demand, Linux, us-east-1, as of 9 February 2026: aws/karpenter-provider-aws at 265ee0b,
//          pkg/providers/pricing/zz_generated.pricing_aws.go, which is generated from AWS's price list.
// Sizes    The Batch user guide, "Run GPU jobs". p5.4xlarge and p6-b200: skypilot-org/skypilot-catalog at e385a0d,
//          catalogs/v8/aws/vms.csv. EFA cards: the launch templates of AWS's own samples for Batch.
// Regions  "Amazon EC2 instance types by Region" and the same vms.csv, from copies read in December 2026.

/** Nominal GPUs, vCPUs and GiB of memory; US dollars an hour; and the network cards that take an EFA, if known. */
export type Size = [gpus: number, cpus: number, gibibytes: number, hourlyPrice: number, efaCards?: number];

export interface Family {
  /** The built-in class that it belongs to. */
  gpu: string;
  /** GiB per GPU. */
  gpuMemory: number;
  sizes: Record<string, Size>;
}

/** A built-in class uses the first family that has its GPU. g7e is left out: no source shows that Batch takes it. */
export const FAMILIES = new Map<string, Family>(
  Object.entries<Family>({
    g4dn: {
      gpu: "t4",
      gpuMemory: 16,
      sizes: {
        xlarge: [1, 4, 16, 0.526],
        "2xlarge": [1, 8, 32, 0.752],
        "4xlarge": [1, 16, 64, 1.204],
        "8xlarge": [1, 32, 128, 2.176],
        "16xlarge": [1, 64, 256, 4.352],
        "12xlarge": [4, 48, 192, 3.912],
      },
    },
    g6: {
      gpu: "l4",
      gpuMemory: 24,
      sizes: {
        xlarge: [1, 4, 16, 0.8048],
        "2xlarge": [1, 8, 32, 0.9776],
        "4xlarge": [1, 16, 64, 1.3232],
        "8xlarge": [1, 32, 128, 2.0144, 1],
        "16xlarge": [1, 64, 256, 3.3968, 1],
        "12xlarge": [4, 48, 192, 4.6016, 1],
        "24xlarge": [4, 96, 384, 6.6752, 1],
        "48xlarge": [8, 192, 768, 13.3504, 1],
      },
    },
    g5: {
      gpu: "a10g",
      gpuMemory: 24,
      sizes: {
        xlarge: [1, 4, 16, 1.006],
        "2xlarge": [1, 8, 32, 1.212],
        "4xlarge": [1, 16, 64, 1.624],
        "8xlarge": [1, 32, 128, 2.448],
        "16xlarge": [1, 64, 256, 4.096],
        "12xlarge": [4, 48, 192, 5.672],
        "24xlarge": [4, 96, 384, 8.144],
        "48xlarge": [8, 192, 768, 16.288],
      },
    },
    g6e: {
      gpu: "l40s",
      gpuMemory: 48,
      sizes: {
        xlarge: [1, 4, 32, 1.861],
        "2xlarge": [1, 8, 64, 2.24208],
        "4xlarge": [1, 16, 128, 3.00424],
        "8xlarge": [1, 32, 256, 4.52856, 1],
        "16xlarge": [1, 64, 512, 7.57719, 1],
        "12xlarge": [4, 48, 384, 10.49264, 1],
        "24xlarge": [4, 96, 768, 15.06559, 2],
        "48xlarge": [8, 192, 1536, 30.13118, 4],
      },
    },
    p4d: { gpu: "a100", gpuMemory: 40, sizes: { "24xlarge": [8, 96, 1152, 21.957642, 4] } },
    p4de: { gpu: "a100-80", gpuMemory: 80, sizes: { "24xlarge": [8, 96, 1152, 27.44705, 4] } },
    p5: {
      gpu: "h100",
      gpuMemory: 80,
      sizes: { "4xlarge": [1, 16, 256, 6.88, 1], "48xlarge": [8, 192, 2048, 55.04, 32] },
    },
    p5en: { gpu: "h200", gpuMemory: 141, sizes: { "48xlarge": [8, 192, 2048, 63.296, 16] } },
    // Neither source has an On-Demand price for p5e. This is p5en's, which has the same GPUs.
    p5e: { gpu: "h200", gpuMemory: 141, sizes: { "48xlarge": [8, 192, 2048, 63.296, 32] } },
    "p6-b200": { gpu: "b200", gpuMemory: 179, sizes: { "48xlarge": [8, 192, 2048, 113.9328, 8] } },
  }),
);

/** Of the families in Batch's `default_x86_64`, c7i is left out: it has c6i's sizes at a higher price. */
export const CPU_SIZES: Record<string, Size> = {
  "c6i.large": [0, 2, 4, 0.085],
  "c6i.xlarge": [0, 4, 8, 0.17],
  "c6i.2xlarge": [0, 8, 16, 0.34],
  "c6i.4xlarge": [0, 16, 32, 0.68],
  "c6i.8xlarge": [0, 32, 64, 1.36],
  "c6i.12xlarge": [0, 48, 96, 2.04],
  "c6i.16xlarge": [0, 64, 128, 2.72],
  "m6i.large": [0, 2, 8, 0.096],
  "m6i.xlarge": [0, 4, 16, 0.192],
  "m6i.2xlarge": [0, 8, 32, 0.384],
  "m6i.4xlarge": [0, 16, 64, 0.768],
  "m6i.8xlarge": [0, 32, 128, 1.536],
  "m6i.12xlarge": [0, 48, 192, 2.304],
  "m6i.16xlarge": [0, 64, 256, 3.072],
  "r6i.large": [0, 2, 16, 0.126],
  "r6i.xlarge": [0, 4, 32, 0.252],
  "r6i.2xlarge": [0, 8, 64, 0.504],
  "r6i.4xlarge": [0, 16, 128, 1.008],
  "r6i.8xlarge": [0, 32, 256, 2.016],
  "r6i.12xlarge": [0, 48, 384, 3.024],
  "r6i.16xlarge": [0, 64, 512, 4.032],
};

/** The families that each Region is known to sell. It may sell more, but whether it has g4dn, or any, is certain. */
export const REGIONS = new Map<string, string[]>(
  Object.entries({
    "af-south-1": "g4dn",
    "ap-east-1": "g4dn",
    "ap-east-2": "",
    "ap-northeast-1": "g4dn g5 g6 g6e p4d p4de p5 p5en",
    "ap-northeast-2": "g4dn g5 g6 g6e p4d p5 p5en",
    "ap-northeast-3": "g4dn",
    "ap-south-1": "g4dn g5 g6 g6e p4d p5 p5en",
    "ap-south-2": "",
    "ap-southeast-1": "g4dn p4de",
    "ap-southeast-2": "g4dn g5 g6 p4d p5 p5e",
    "ap-southeast-3": "g5 p5 p5e p5en",
    "ap-southeast-4": "",
    "ap-southeast-5": "g6",
    "ap-southeast-6": "",
    "ap-southeast-7": "",
    "ca-central-1": "g4dn g5 g6 p4d p5",
    "ca-west-1": "",
    "cn-north-1": "g4dn",
    "cn-northwest-1": "g4dn",
    "eu-central-1": "g4dn g5 g6 g6e p4d p4de",
    "eu-central-2": "g6",
    "eu-north-1": "g4dn g5 g6 g6e p4d p5 p5e p5en",
    "eu-south-1": "g4dn",
    "eu-south-2": "g6 g6e p5en",
    "eu-west-1": "g4dn g5 p4d",
    "eu-west-2": "g4dn g5 g6 p4d p5 p5e",
    "eu-west-3": "g4dn g6",
    "eusc-de-east-1": "g6",
    "il-central-1": "g5 p4de",
    "me-central-1": "g5 g6 g6e p5en",
    "me-south-1": "g4dn",
    "mx-central-1": "",
    "sa-east-1": "g4dn g5 g6 p4d p5",
    "us-east-1": "g4dn g5 g6 g6e p4d p4de p5 p5en p6-b200",
    "us-east-2": "g4dn g5 g6 g6e p4d p5 p5e p5en p6-b200",
    "us-gov-east-1": "g4dn",
    "us-gov-west-1": "g4dn",
    "us-west-1": "g4dn p5 p5en",
    "us-west-2": "g4dn g5 g6 g6e p4d p4de p5 p5e p5en p6-b200",
  }).map(([region, families]) => [region, families.split(" ").filter(Boolean)]),
);

/** Sizes that are sold in fewer Regions than their family. */
export const SIZE_REGIONS: Record<string, string[]> = {
  "p5.4xlarge": [
    "ap-northeast-1",
    "ap-south-1",
    "ap-southeast-2",
    "ap-southeast-3",
    "eu-west-2",
    "us-east-1",
    "us-east-2",
    "us-west-2",
  ],
};
