import { type ChildProcess, execFile } from "node:child_process";
import { messageOf, quote } from "../../shared/contract/errors.ts";
import { formatDuration, SECOND } from "../../shared/contract/units.ts";
import { codeOf } from "../service-error.ts";

/** A process with a compute context on a card. Sizes are MiB. */
export interface CardProcess {
  pid: number;
  memory: number;
}

export interface CardUsage {
  usedMemory: number;
  utilization?: number;
  /** Missing if they could not be listed. Otherwise without those whose id or size is withheld. */
  processes?: CardProcess[];
}

const PATIENCE_MILLISECONDS = 10 * SECOND;

/** Asks `nvidia-smi` what is on the cards, one question at a time. */
export class NvidiaSmi {
  private child?: ChildProcess;

  constructor(private readonly patience = PATIENCE_MILLISECONDS) {}

  /** By index, without the cards whose memory it does not tell. */
  async usage(): Promise<Map<number, CardUsage>> {
    const cards = await this.ask("--query-gpu=index,uuid,memory.used,utilization.gpu");
    const listed = await this.ask("--query-compute-apps=gpu_uuid,pid,used_memory").catch(() => undefined);
    const usage = new Map<number, CardUsage>();
    for (const [number, uuid, used, busy] of cards) {
      const [index, usedMemory, utilization] = [number, used, busy].map(numberIn);
      if (index === undefined || usedMemory === undefined) continue;
      const processes = listed?.flatMap(([card, ...fields]) => {
        const [pid, memory] = fields.map(numberIn);
        return card === uuid && pid && memory !== undefined ? { pid, memory } : [];
      });
      usage.set(index, { usedMemory, utilization, processes });
    }
    return usage;
  }

  close(): void {
    this.child?.kill("SIGKILL");
  }

  private ask(query: string): Promise<string[][]> {
    // One that is stuck in the driver survives SIGKILL, and more of them would only pile up.
    if (this.child) return Promise.reject(new Error("nvidia-smi still hangs"));
    return new Promise((resolve, reject) => {
      const child = execFile("nvidia-smi", [query, "--format=csv,noheader,nounits"], (error, stdout, stderr) => {
        clearTimeout(timer);
        this.child = undefined;
        const rows = stdout.split("\n").map((line) => line.split(",").map((field) => field.trim()));
        // With one card off the bus it may fail, and still tell of the others.
        if (!error || rows.some((row) => row.some((field) => field.startsWith("GPU-")) && row.length > 2))
          resolve(rows);
        else reject(new Error(failure(error, `${stdout}${stderr}`.trim())));
      });
      const timer = setTimeout(() => {
        child.kill("SIGKILL");
        // A wrapper script's children would keep these open.
        for (const stream of [child.stdout, child.stderr]) stream?.destroy();
        reject(new Error(`nvidia-smi did not answer within ${formatDuration(this.patience / SECOND)}`));
      }, this.patience);
      this.child = child;
    });
  }
}

function failure(error: Error, printed: string): string {
  if (codeOf(error) === "ENOENT") return "nvidia-smi is not on the PATH";
  return `nvidia-smi failed: ${printed ? quote(printed) : messageOf(error).trim()}`;
}

/** Any field may be `[N/A]`, `[Not Supported]`, `[Insufficient Permissions]` or the like. */
function numberIn(field = ""): number | undefined {
  return /^\d+$/.test(field) ? Number(field) : undefined;
}
