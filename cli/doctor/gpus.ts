import type { Variables } from "../../client/home.ts";
import { detectGpus } from "../../local/gpus.ts";
import { counted, formatSize } from "../../shared/contract/units.ts";
import { ok, problem, type Result, unknown, warning } from "../../shared/rules/finding.ts";

const RESTART = "Restart the scheduler without --gpus or CUDA_VISIBLE_DEVICES; its jobs keep running.";

/** Compares the machine's cards with the sizes, in MiB, that the scheduler hands out, if it has told them. */
export async function checkGpus(env: Variables, scheduled: number[] | undefined): Promise<Result[]> {
  const complaints: string[] = [];
  const complain = (message: string): void => void complaints.push(message.trim());
  // This shell's CUDA_VISIBLE_DEVICES need not be the scheduler's.
  const { CUDA_VISIBLE_DEVICES: _, ...plain } = env;
  const cards = await detectGpus({ info: () => undefined, warn: complain, error: complain }, plain);
  if (complaints.length > 0) {
    const mend = "Run `nvidia-smi`. After a driver update it needs a reboot; then restart the scheduler.";
    return complaints.map((complaint) => problem(complaint, mend));
  }

  const present = cards.map(({ memory }) => memory).sort((a, b) => b - a);
  if (present.length === 0) {
    if (!scheduled?.length) return [ok("nvidia-smi is not on the PATH or lists no GPU, so only CPU jobs can run.")];
    const summary = `The scheduler hands out ${list(scheduled)}, but there is no nvidia-smi to confirm them.`;
    return [unknown(summary, "Install the NVIDIA driver, or put nvidia-smi on the PATH.")];
  }
  if (!scheduled) return [ok(`nvidia-smi lists ${list(present)}.`)];

  const wanted = scheduled.toSorted((a, b) => b - a);
  const both = `The scheduler hands out ${list(wanted)}, and nvidia-smi lists ${list(present)}.`;
  if (wanted.some((size, index) => size > (present[index] ?? 0))) return [problem(both, RESTART)];
  if (wanted.join() !== present.join()) return [warning(both, `If that is not intended: ${RESTART}`)];
  return [ok(`The scheduler hands out the ${list(present)} that nvidia-smi lists.`)];
}

function list(sizes: number[]): string {
  return sizes.length === 0 ? "no GPU" : `${counted(sizes.length, "GPU")} (${sizes.map(formatSize).join(", ")})`;
}
