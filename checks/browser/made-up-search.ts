import type { SpecInput } from "../../shared/contract/schema/spec.ts";

/** Made-up learning curves, which level off highest near lr=0.003. It waits `pause` seconds between steps. */
function learningCurves(steps: number, pause: number): string {
  const program = `BEGIN {
    srand(seed + 1); miss = log(lr / 0.003) / log(10)
    top = 0.93 - 0.055 * miss * miss - (opt == "sgd" ? 0.04 : 0) - 0.03 * rand(); pace = ${steps} / (4 + 2 * rand())
    for (step = 1; step <= ${steps}; step++) {
      acc = top * (1 - 0.6 * exp(-step / pace)) + 0.012 * (rand() - 0.5)
      printf "@slotwise {\\"step\\": %d, \\"acc\\": %.4f, \\"loss\\": %.4f}\\n", step, acc, -2 * log(acc)
      fflush(); system("sleep ${pause}")
    }
  }`;
  return `awk -v seed=$SLOTWISE_INDEX -v lr=$SLOTWISE_PARAM_LR -v opt=$SLOTWISE_PARAM_OPT '${program}'`;
}

export const PRUNED_SEARCH = {
  name: "lr-search",
  shell: learningCurves(27, 0.2),
  sweep: { lr: ["0.003", "3e-5", "0.03", "3e-4", "0.001", "0.01", "1e-4"], opt: ["sgd", "adam"], batch: [64, 256] },
  goal: "max:acc",
  prune: true,
  pruneAfter: 6,
  pruneFactor: 2,
} satisfies SpecInput;
