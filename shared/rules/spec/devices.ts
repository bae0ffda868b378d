import { Refusal } from "../../contract/errors.ts";
import type { ComputeClass } from "../../contract/settings.ts";
import { counted } from "../../contract/units.ts";
import type { EffectiveSpec, Worker } from "./effective.ts";
import { place } from "./placement.ts";

/** Where all jobs share one machine's GPUs, refuses a run that could never have what it asks for at once. */
export function checkDevices(classes: ComputeClass[], workers: Worker[]): void {
  if (!classes.every((each) => each.devices)) return;
  const all = [...new Set(classes.flatMap((each) => each.devices ?? []))];
  const wishes = workers.map(({ spec }) => {
    const fitting = devicesFor(classes, spec);
    checkNamedDevices(spec, all, fitting);
    return { gpus: spec.gpus * (spec.nodes ?? 1), fitting };
  });
  for (const pool of [all, ...wishes.map((wish) => wish.fitting)]) {
    const confined = wishes.filter(({ fitting }) => fitting.every((device) => pool.includes(device)));
    const needed = confined.reduce((sum, { gpus }) => sum + gpus, 0);
    if (needed <= pool.length) continue;
    const together = `its ${workers.length > 1 ? "parties" : "nodes"} need ${counted(needed, "GPU")} at once`;
    throw new Refusal(`gpus: ${together}, and this machine has ${pool.length} that fit.`);
  }
}

/** The cards that the job's class draws on. */
export function devicesFor(classes: ComputeClass[], spec: EffectiveSpec): number[] {
  const { className } = place(classes, spec, false);
  return classes.find((each) => each.name === className)?.devices ?? [];
}

/** Anything but plain indexes, such as a UUID or `{{slot}}`, is left for the runner to judge. */
function checkNamedDevices({ env, gpus }: EffectiveSpec, all: number[], fitting: number[]): void {
  const value = env?.CUDA_VISIBLE_DEVICES?.replaceAll(" ", "") ?? "";
  if (!/^\d+(,\d+)*$/.test(value)) return;
  const named = [...new Set(value.split(",").map(Number))];
  const refuse = (reason: string): Refusal => new Refusal(`env.CUDA_VISIBLE_DEVICES: ${reason}`);
  const unknown = named.find((device) => !all.includes(device));
  if (unknown !== undefined) throw refuse(`this machine has no GPU ${unknown}. Its GPUs: ${all.join(",") || "none"}.`);
  if (gpus === 0) return;
  const unfit = named.find((device) => !fitting.includes(device));
  if (unfit !== undefined)
    throw refuse(`GPU ${unfit} lacks the memory or type asked for. These fit: ${fitting.join(",")}.`);
  if (named.length !== gpus) throw refuse(`it names ${counted(named.length, "GPU")}, but \`gpus\` is ${gpus}.`);
}
