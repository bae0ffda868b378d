import type { Spec, Step } from "../../shared/contract/schema/spec.ts";
import type { Chance } from "./chance.ts";

/** A sweep that looks for its best run. */
export function search(chance: Chance, { maxWait, ...run }: Step, most: number): Step {
  const count = chance.between(2, most);
  const trials = Array.from({ length: count }, (_, index) => ({ lr: `0.${index + 1}` }));
  const needed = chance.between(1, count);
  const parts = chance.some<Spec>([
    [1, chance.pick<Spec>([{ trials }, { count, sample: { lr: "log(1e-5,1e-1)" } }])],
    [1, { goal: chance.pick(["max:acc", "max:acc", "min:acc"]) }],
    [1, { env: { EPOCHS: String(chance.pick([2, 4, 9])), LR: "{{param.lr}}" } }],
    [0.75, { prune: true, ...(chance.happens(0.5) && { pruneAfter: chance.between(1, 2), pruneFactor: 2 }) }],
    [
      0.6,
      {
        minSucceeded: chance.pick([needed, `${Math.floor((100 * needed) / count)}%`]),
        env: { NEEDED: String(needed) },
      },
    ],
  ]);
  return parts.reduce<Step>((all, part) => Object.assign(all, part, { env: { ...all.env, ...part.env } }), run);
}

/** Gives some of a pipeline's steps `when`, `always`, and a value of an earlier step as `INPUT`. */
export function withDecisions(chance: Chance, steps: Record<string, Step>): Record<string, Step> {
  const parentsOf = (name: string): string[] => steps[name]?.after ?? [];
  const source = (name: string): string => {
    const parent = chance.pick(parentsOf(name));
    return parentsOf(parent).length > 0 && chance.happens(0.25) ? source(parent) : parent;
  };
  const result = (name: string, key: string): string => {
    const from = source(name);
    return `steps.${from}${steps[from]?.goal ? ".best" : ""}.results.${key}`;
  };
  const decided = Object.entries(steps).map(([name, step]): [string, Step] => {
    if (parentsOf(name).length === 0) return [name, step];
    const always = chance.happens(0.3);
    const when =
      always && chance.happens(0.6)
        ? `steps.${source(name)}.status == "${chance.pick(["succeeded", "failed"])}"`
        : `${result(name, "score")} > 0.4`;
    const INPUT = `{{${result(name, chance.pick(["model", "model", "acc"]))}}}`;
    const parts = chance.some<Step>([
      [always ? 1 : 0, { always }],
      [0.5, { when }],
      [always ? 0.25 : 0.6, { env: { ...step.env, INPUT } }],
    ]);
    return [name, Object.assign({ ...step }, ...parts)];
  });
  return Object.fromEntries(decided);
}
