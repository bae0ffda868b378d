import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf, quote, Refusal } from "../shared/contract/errors.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { parseSize } from "../shared/contract/units.ts";
import { type Card, namesCard } from "../shared/rules/scheduling/card.ts";
import { codeOf } from "./service-error.ts";

/** Reads `0:24GB,1:80GB:a100`, or `none`. */
export function parseGpus(text: string): Card[] {
  if (/^(none)?$/i.test(text.trim())) return [];
  const gpus: Card[] = [];
  for (const entry of text.split(",").filter((part) => part.trim() !== "")) {
    const [, index, size = "", type] = /^\s*(\d{1,4})\s*:([^:]+)(?::\s*([\w -]{1,40}))?$/.exec(entry) ?? [];
    const memory = parseSize(size);
    if (!memory) {
      throw new Refusal(
        `--gpus ${quote(entry)}: expected INDEX:MEMORY or INDEX:MEMORY:TYPE, such as 0:24GB,1:80GB:a100.`,
      );
    }
    if (gpus.some((gpu) => gpu.index === Number(index))) throw new Refusal(`--gpus: GPU ${index} is listed twice.`);
    gpus.push({ index: Number(index), memory, ...(type?.trim() && { type: gpuType(type) }) });
  }
  return gpus;
}

/** Asks `nvidia-smi`, and keeps to `CUDA_VISIBLE_DEVICES` if that is set. */
export async function detectGpus(log: Log, environment: NodeJS.ProcessEnv = process.env): Promise<Card[]> {
  const query = ["--query-gpu=index,uuid,memory.total,name", "--format=csv,noheader,nounits"];
  let report: string;
  try {
    report = (await promisify(execFile)("nvidia-smi", query, { env: environment, timeout: 30_000 })).stdout;
  } catch (error) {
    if (codeOf(error) !== "ENOENT")
      log.warn(`nvidia-smi failed, so no GPUs are used (see --gpus): ${messageOf(error)}`);
    return [];
  }
  const gpus: Card[] = [];
  for (const line of report.trim().split("\n")) {
    const [, index, uuid, memory, name = ""] = /^(\d+), *(\S+), *(\d+), *(.+)/.exec(line.trim()) ?? [];
    if (index) gpus.push({ index: Number(index), uuid, memory: nominalMemory(Number(memory)), type: gpuType(name) });
    else if (line) log.warn(`nvidia-smi gave no size for ${quote(line)}; name your GPUs with --gpus`);
  }
  const visible = environment.CUDA_VISIBLE_DEVICES?.split(",");
  return gpus.filter((gpu) => visible?.some((device) => namesCard(device, gpu)) ?? true);
}

const SOLD_SIZES_GB = [2, 3, 4, 6, 8, 10, 11, 12, 16, 20, 24, 32, 40, 48, 64, 80, 94, 96, 141, 144, 180, 192, 288];

/** A card reports up to a sixteenth less than it is sold as, because the driver and ECC take some. */
function nominalMemory(reported: number): number {
  const gigabytes = reported / 1024;
  const sold = SOLD_SIZES_GB.find((size) => size >= gigabytes - 0.05 && gigabytes >= size * 0.93);
  return (sold ?? Math.max(1, Math.round(gigabytes))) * 1024;
}

/** `NVIDIA A100-SXM4-80GB` is `a100`, and `NVIDIA GeForce RTX 4090` is `rtx 4090`. */
function gpuType(productName: string): string {
  const noise = /^(nvidia|tesla|geforce|quadro|generation|gpu|nvl|pcie|sxm\d*|hbm\w*|\d+gb)$/;
  const words = productName.toLowerCase().split(/[^a-z0-9]+/);
  return (
    words
      .filter((word) => !noise.test(word))
      .join(" ")
      .trim() || "unknown"
  );
}
