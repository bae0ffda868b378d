import type { Spec } from "../../contract/schema/spec.ts";

type Fields = Record<string, unknown>;

const MAPS = new Set(["env", "secrets", "limits", "params", "sweep", "sample"]);
const NESTED_SPECS = new Set(["steps", "parties"]);

/** Lays each spec over the ones before it. Maps are merged by key; lists and single values are replaced. */
export function mergeSpecs(...specs: (Spec | undefined)[]): Spec {
  return specs.reduce<Fields>((under, over) => layOver(under, over ?? {}), {}) as Spec;
}

function layOver(under: Fields, over: Fields): Fields {
  const merged = { ...under };
  // These come in pairs that say the same thing in two ways, so the later one replaces both.
  if (over.command !== undefined) delete merged.shell;
  if (over.shell !== undefined) delete merged.command;
  if (over.env && merged.secrets) merged.secrets = without(merged.secrets, over.env);
  if (over.secrets && merged.env) merged.env = without(merged.env, over.secrets);
  yieldParams(merged, over);

  for (const [field, value] of Object.entries(over)) {
    if (value === undefined) continue;
    if (MAPS.has(field)) merged[field] = { ...(merged[field] as Fields), ...(value as Fields) };
    else if (NESTED_SPECS.has(field)) merged[field] = mergeByKey(merged[field], value, layOver);
    else if (field === "metadata") merged[field] = mergeDeep(merged[field], value);
    // A task keeps the folder that it was saved in, wherever it is started from.
    else if (field === "caller") merged[field] ??= value;
    else merged[field] = value;
  }
  return merged;
}

/** A parameter follows the last layer that names it. `params` lie under `sweep` and `trials` as they are. */
export function yieldParams(under: Fields, over: Spec): void {
  const { sweep, sample, trials, params } = under as Spec;
  if (params && over.sample) under.params = without(params, over.sample);
  if (!sweep && !sample && !trials) return;
  const tried = Object.fromEntries((over.trials ?? []).flatMap((trial) => Object.entries(trial)));
  if (sweep) under.sweep = without(sweep, { ...over.params, ...over.sample, ...tried });
  if (sample) under.sample = without(sample, { ...over.params, ...over.sweep, ...tried });
  const named = { ...over.params, ...over.sweep, ...over.sample };
  if (!trials?.some((trial) => Object.keys(trial).some((name) => Object.hasOwn(named, name)))) return;
  // Trials that differed only in those names are now one.
  const left = new Map(trials.map((trial) => without(trial, named)).map((trial) => [JSON.stringify(trial), trial]));
  if (left.size === 1 && left.has("{}")) delete under.trials;
  else under.trials = [...left.values()];
}

function without(map: unknown, names: unknown): Fields {
  return Object.fromEntries(Object.entries(map as Fields).filter(([name]) => !Object.hasOwn(names as Fields, name)));
}

export function isMap(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function mergeByKey(under: unknown, over: unknown, merge: (under: Fields, over: Fields) => unknown): unknown {
  if (!isMap(under) || !isMap(over)) return over;
  const merged = { ...under };
  for (const [key, value] of Object.entries(over)) {
    const earlier = Object.hasOwn(under, key) ? under[key] : undefined;
    merged[key] = isMap(earlier) && isMap(value) ? merge(earlier, value) : value;
  }
  return merged;
}

function mergeDeep(under: unknown, over: unknown): unknown {
  return mergeByKey(under, over, mergeDeep);
}
