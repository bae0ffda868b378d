import { execFile } from "node:child_process";
import { totalmem } from "node:os";
import { promisify } from "node:util";
import { messageOf, quote, Refusal } from "../shared/contract/errors.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { formatSize, parseSize } from "../shared/contract/units.ts";
import { type Card, namesCard } from "../shared/rules/scheduling/card.ts";
import { slicesIn } from "./cards/mig.ts";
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
  const ask = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)("nvidia-smi", args, { env: environment, timeout: 30_000 })).stdout;
  const query = (fields: string): Promise<string> => ask(`--query-gpu=${fields}`, "--format=csv,noheader,nounits");
  let report: string;
  try {
    report = await query("index,uuid,memory.total,name");
  } catch (error) {
    if (codeOf(error) !== "ENOENT")
      log.warn(`nvidia-smi failed, so no GPUs are used (see --gpus): ${messageOf(error)}`);
    return [];
  }
  // A driver from before MIG refuses the question.
  const modes = await query("index,mig.mode.current").catch(() => "");
  const divided = [...modes.matchAll(/^(\d+), *Enabled/gm)].map(([, index]) => Number(index));
  const slices = divided.length > 0 ? slicesIn(await ask("-L").catch(() => "")) : [];
  const rows = report.split("\n").flatMap((line) => readRow(line.trim(), log) ?? []);
  const visible = environment.CUDA_VISIBLE_DEVICES?.split(",");
  const isVisible = (card: Card): boolean => visible?.some((device) => namesCard(device, card)) ?? true;

  const gpus: Card[] = [];
  let nextIndex = Math.max(...rows.map(({ card }) => card.index)) + 1;
  for (const { card, isGuess } of rows) {
    if (divided.includes(card.index)) {
      const own = slices.filter(({ parent }) => parent === card.index);
      if (own.length === 0 && isVisible(card)) log.warn(`GPU ${card.index} is in MIG mode and has no slices to use`);
      for (const { uuid, memory, profile } of own) {
        const slice = { index: nextIndex++, uuid, memory, type: `${card.type} mig ${profile}` };
        // To CUDA a slice's number means nothing, so only its UUID or its card names it.
        if (isVisible(card) || isVisible({ ...slice, index: card.index })) gpus.push(slice);
      }
    } else if (isVisible(card)) {
      const taken = `so it counts as ${formatSize(card.memory)} (see --gpus)`;
      if (isGuess) log.info(`nvidia-smi gives no size for GPU ${card.index}, ${taken}`);
      gpus.push(card);
    }
  }
  return gpus.sort((a, b) => a.index - b.index);
}

function readRow(line: string, log: Log): { card: Card; isGuess: boolean } | undefined {
  const [, index, uuid = "", size = "", name = ""] = /^(\d+), *([^,]+), *([^,]+), *(.+)/.exec(line) ?? [];
  if (!index) {
    if (line) log.warn(`nvidia-smi printed ${quote(line)}, which is not a GPU; name your GPUs with --gpus`);
    return undefined;
  }
  const isGuess = !Number(size);
  // A GB10 or a Jetson says [N/A] because it has no memory of its own, and shares the machine's.
  const reported = Number(size) || Number(/(\d+)GB/.exec(name)?.[1]) * 1024 || totalmem() / 1024 ** 2;
  const card = { index: Number(index), memory: nominalMemory(reported), type: gpuType(name) };
  return { card: uuid.includes("N/A") ? card : { ...card, uuid }, isGuess };
}

const SOLD_SIZES_GB = [2, 3, 4, 6, 8, 10, 11, 12, 16, 20, 24, 32, 40, 48, 64, 80, 94, 96, 128, 141, 144, 180, 192, 288];

/** A card reports up to 8% less than it is sold as, because the driver and ECC take some. */
function nominalMemory(reported: number): number {
  const gigabytes = reported / 1024;
  const sold = SOLD_SIZES_GB.find((size) => size >= gigabytes - 0.05 && gigabytes >= size * 0.92);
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
