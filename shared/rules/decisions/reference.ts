import type { Party, Spec } from "../../contract/schema/spec.ts";
import { stepValuesIn } from "../spec/templates.ts";

/** A value of an earlier step: `["train", "best", "results", "val.acc"]`. */
export type Reference = string[];

export function nameOfReference(reference: Reference): string {
  return ["steps", ...reference].join(".");
}

/** Reads a placeholder's name. All that follows `results.` or `params.` is one name, whatever dots it has. */
export function referenceOf(name: string): Reference {
  const parts = name.split(".").slice(1);
  const own = parts[1] === "best" ? 3 : 2;
  return parts.length > own ? [...parts.slice(0, own), parts.slice(own).join(".")] : parts;
}

export function partsOf([step = "", ...rest]: Reference): {
  step: string;
  isOfBest: boolean;
  field?: string;
  key?: string;
} {
  const isOfBest = rest[0] === "best";
  const [field, key] = rest.slice(isOfBest ? 1 : 0);
  return { step, isOfBest, field, key };
}

/** The names of the `{{steps.…}}` placeholders that a run's jobs need. */
export function inputNamesOf({ command, env, parties = {} }: Spec): string[] {
  const texts = [{ command, env }, ...Object.values(parties)].flatMap((job: Party) => [
    ...(job.command ?? []),
    ...Object.values({ ...job.env }),
    ...Object.values(job.params ?? {}),
  ]);
  return [...new Set(texts.flatMap((text) => stepValuesIn(text ?? "")))];
}

/** The parameters that a step's condition and values seem to name, its own or other steps'. */
export function paramsNamedBy(step: Spec): string[] {
  const inCondition = [...(step.when ?? "").matchAll(/\bparams(?:\.(\w+)|\[["']([\w./-]+)["']\])/g)];
  const inValues = inputNamesOf(step).map((name) => partsOf(referenceOf(name)));
  return [
    ...inCondition.flatMap(([, plain, bracketed]) => plain ?? bracketed ?? []),
    ...inValues.flatMap(({ field, key }) => (field === "params" && key ? [key] : [])),
  ];
}

/** Whether a step has to be decided before it can start. */
export function needsDecision(step: Spec): boolean {
  return step.when !== undefined || inputNamesOf(step).length > 0;
}
