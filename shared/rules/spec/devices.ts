import { quote, Refusal } from "../../contract/errors.ts";
import type { GroupEdit } from "../../contract/schema/group.ts";
import type { ComputeClass, Settings } from "../../contract/settings.ts";
import { counted } from "../../contract/units.ts";
import type { EffectiveSpec, Worker } from "./effective.ts";
import { place } from "./placement.ts";

/** Where all jobs share one machine's GPUs, refuses a run that could never have what it asks for at once. */
export function checkDevices(classes: ComputeClass[], workers: Worker[]): void {
  if (!classes.every((each) => each.devices)) return;
  const all = devicesOf(classes);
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

/** Refuses a `CUDA_VISIBLE_DEVICES` for all runs, a group or a slot with which no run could start on this machine. */
export function checkInheritedDevices({ hostProcesses, classes }: Settings, { env, slotEnv = {} }: GroupEdit): void {
  if (!hostProcesses) return;
  const all = devicesOf(classes);
  namedDevices(env?.CUDA_VISIBLE_DEVICES, all);
  for (const [slot, variables] of Object.entries(slotEnv))
    namedDevices(variables.CUDA_VISIBLE_DEVICES?.replaceAll("{{slot}}", slot), all);
}

function devicesOf(classes: ComputeClass[]): number[] {
  return [...new Set(classes.flatMap((each) => each.devices ?? []))].sort((a, b) => a - b);
}

function refuse(reason: string): Refusal {
  return new Refusal(`env.CUDA_VISIBLE_DEVICES: ${reason}`);
}

/** The cards that a value names, if it has only indexes. A UUID or a placeholder is left for the runner to judge. */
function namedDevices(value: string | null | undefined, all: number[]): number[] | undefined {
  if (!value || value.trim() === "-1") return undefined;
  const names = value.split(",").flatMap((name) => name.trim() || []);
  const indexes = names.filter((name) => !/^(GPU|MIG)-.|\{\{/.test(name));
  const unknown = indexes.find((name) => !all.map(String).includes(name));
  if (unknown !== undefined) {
    const shown = /^\d{1,9}$/.test(unknown) ? unknown : quote(unknown);
    throw refuse(`this machine has no GPU ${shown}. Its GPUs: ${all.join(",") || "none"}.`);
  }
  return names.length > 0 && indexes.length === names.length ? [...new Set(indexes.map(Number))] : undefined;
}

function checkNamedDevices({ env, gpus }: EffectiveSpec, all: number[], fitting: number[]): void {
  const named = namedDevices(env?.CUDA_VISIBLE_DEVICES, all);
  if (!named || gpus === 0) return;
  const unfit = named.find((device) => !fitting.includes(device));
  if (unfit !== undefined)
    throw refuse(`GPU ${unfit} lacks the memory or type asked for. These fit: ${fitting.join(",")}.`);
  if (named.length !== gpus) throw refuse(`it names ${counted(named.length, "GPU")}, but \`gpus\` is ${gpus}.`);
}
