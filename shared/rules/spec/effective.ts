import { DEFAULT_GROUP, type GroupDefaults } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { mergeSpecs } from "./merge.ts";

const BUILT_IN = {
  group: DEFAULT_GROUP,
  cpus: 1,
  slots: 1,
  timeout: 7 * 86_400,
  retries: 0,
  retryDelay: 1,
  priority: 0,
};
const LOST_HOST_RETRIES = 5;
const SPOT_ATTEMPTS = 3;

/** A spec with its group's defaults and the built-in ones filled in. */
export type EffectiveSpec = Spec & Required<Pick<Spec, keyof typeof BUILT_IN | "name" | "gpus" | "lostHostRetries">>;

export function effectiveSpec(given: Spec, defaults: GroupDefaults): EffectiveSpec {
  const { gpuType: usualGpuType, ...usual } = defaults;
  const gpus = given.gpus ?? Math.max(defaults.gpus ?? 0, impliedGpus(given));
  const spot = given.spot ?? given.spotAttempts !== undefined;
  const spotAttempts = given.spotAttempts ?? SPOT_ATTEMPTS;
  return {
    // Interruptions come out of this budget, and it has to last until the move to On-Demand.
    lostHostRetries: Math.max(LOST_HOST_RETRIES, spot ? spotAttempts : 0),
    // Not first: V8 adds to a literal that begins with a spread ten times as slowly, and this is called all the time.
    ...BUILT_IN,
    ...usual,
    ...(gpus > 0 && usualGpuType !== undefined && { gpuType: usualGpuType }),
    // A job that replaced a lost one would have another address than the others know.
    ...(given.rendezvous && { restartOnWorkerRestart: true }),
    ...given,
    ...(spot && { spot, spotAttempts }),
    name: nameOf(given),
    gpus,
  };
}

function impliedGpus(spec: Spec): number {
  return spec.gpuMemory !== undefined || spec.gpuType !== undefined ? 1 : 0;
}

/** The given name, or else the program's. This is what triggers know a run by. */
export function plainNameOf(spec: Spec): string {
  const program = spec.command?.[0] ?? (spec.shell && (/^\s*([\w./-]+)(\s|;|$)/.exec(spec.shell)?.[1] ?? "shell"));
  const kind = spec.steps ? "pipeline" : "run";
  return spec.name ?? (fileName(program) || kind);
}

/** The given name, or else the program's with its script, such as `python train.py`. */
export function nameOf(spec: Spec): string {
  const words = spec.command ?? /^[\w./=\s-]*/.exec(spec.shell?.trim().split("\n", 1)[0] ?? "")?.[0].split(/\s+/);
  const script = spec.name === undefined ? scriptIn(words ?? []) : undefined;
  return script ? `${plainNameOf(spec)} ${script}` : plainNameOf(spec);
}

const SCRIPT = /^(?!-)[^\s={}]+\.(py|ipynb|sh|bash|sbatch|[cm]?[jt]s|[Rr]|jl|rb|pl|lua)$/;

function scriptIn([program = "", ...rest]: string[]): string | undefined {
  if (SCRIPT.test(program)) return undefined;
  const isPython = fileName(program).startsWith("python");
  const found = rest.find((word, at) => SCRIPT.test(word) || (isPython && rest[at - 1] === "-m"));
  return fileName(found);
}

function fileName(path = ""): string {
  return path.slice(path.lastIndexOf("/") + 1).slice(0, 64);
}

/** One job of an attempt: the whole run, or one replica of a party. */
export interface Worker {
  party?: string;
  rank: number;
  replicas: number;
  optional: boolean;
  /** The peer that runs it. It takes nothing here. */
  at?: string;
  spec: EffectiveSpec;
}

export function workersOf(given: Spec, defaults: GroupDefaults): Worker[] {
  if (!given.parties)
    return [{ rank: 0, replicas: 1, optional: false, at: given.at, spec: effectiveSpec(given, defaults) }];
  return Object.entries(given.parties).flatMap(([party, { replicas = 1, optional = false, ...own }]): Worker[] => {
    if (own.at !== undefined) {
      const spec = effectiveSpec(
        { ...own, name: own.task, group: given.group, timeout: given.timeout },
        { timeout: defaults.timeout },
      );
      return [{ party, rank: 0, replicas: 1, optional, at: own.at, spec }];
    }
    // A party that wants no GPU does not inherit the run's wishes about them.
    const inherited = own.gpus === 0 ? { ...given, gpuMemory: undefined, gpuType: undefined } : given;
    const spec = effectiveSpec(mergeSpecs(inherited, own), defaults);
    return Array.from({ length: replicas }, (_, rank) => ({ party, rank, replicas, optional, spec }));
  });
}

export function isHere({ at }: Worker): boolean {
  return at === undefined;
}

export function slotsNeeded(workers: Worker[]): number {
  return workers.filter(isHere).reduce((sum, worker) => sum + worker.spec.slots, 0);
}

export function gpusNeeded(workers: Worker[]): number {
  return workers.filter(isHere).reduce((sum, { spec }) => sum + spec.gpus * (spec.nodes ?? 1), 0);
}
