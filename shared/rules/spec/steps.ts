import { bounds } from "../../contract/bounds.ts";
import { Refusal, unknownName } from "../../contract/errors.ts";
import type { Spec, Step } from "../../contract/schema/spec.ts";
import { mergeSpecs } from "./merge.ts";

const PER_STEP_FIELDS = [
  "command",
  "shell",
  "parties",
  "count",
  "sweep",
  "sample",
  "trials",
  "minSucceeded",
  "goal",
  "prune",
  "pruneAfter",
  "pruneFactor",
  "when",
  "always",
] as const;

/** A step's spec, over what the pipeline sets for all of its steps. Its `after` names steps. */
export function stepSpec(pipeline: Spec, step: string): Spec {
  const { steps, name, after, failFast, maxConcurrent, notify, ...inherited } = pipeline;
  return mergeSpecs(inherited, { name: step }, steps?.[step]);
}

/** The steps' names, parents first and otherwise as written. Refuses a pipeline that could not finish. */
export function orderSteps(pipeline: Spec): string[] {
  const steps = new Map(Object.entries(pipeline.steps ?? {}));
  if (steps.size === 0 || steps.size > bounds.steps) {
    throw new Refusal(`steps: expected from 1 to ${bounds.steps} steps, not ${steps.size}`);
  }
  const misplaced = PER_STEP_FIELDS.find((field) => pipeline[field] !== undefined);
  if (misplaced) throw new Refusal(`${misplaced}: a pipeline has none of its own. Give it to a step.`);

  const ordered = new Set<string>();
  const path = new Set<string>();
  const visit = (name: string, step: Step): void => {
    if (ordered.has(name)) return;
    if (path.has(name)) {
      const cycle = [...path].slice([...path].indexOf(name));
      throw new Refusal(`steps: there is a cycle: ${[...cycle, name].join(" after ")}`);
    }
    path.add(name);
    for (const parent of step.after ?? []) {
      const parentStep = steps.get(parent);
      if (parentStep) visit(parent, parentStep);
      else throw new Refusal(`steps.${name}.after: ${unknownName("step", parent, [...steps.keys()]).message}`);
    }
    path.delete(name);
    ordered.add(name);
  };
  for (const [name, step] of steps) visit(name, step);
  return [...ordered];
}
