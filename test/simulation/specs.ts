import { SKIP_EXIT_CODE } from "./batch.ts";
import type { Chance } from "./chance.ts";

export const GROUPS = ["default", "big"];
export const LIMITS = ["licence", "disk"];
/** No group or limit is ever larger. */
export const LARGEST = 4;

type Fields = Record<string, any>;

/** Random specs. A job's variables repeat what its run was promised, so that it can be checked without the tables. */
export class Specs {
  /** How often runs need limits, and how often they wait for other runs. */
  private readonly limited: number;
  private readonly chained: number;

  constructor(private readonly chance: Chance) {
    this.limited = chance.pick([0, 0.3, 0.8]);
    this.chained = chance.pick([0, 0.2, 0.6]);
  }

  submission(earlier: string[]): Fields {
    const { chance } = this;
    const shape = chance.pick(["run", "run", "run", "run", "sweep", "pipeline"] as const);
    const hasParents = earlier.length > 0 && chance.happens(this.chained);
    return { ...this[shape](), ...(hasParents && { after: [chance.pick(earlier), chance.pick(earlier)] }) };
  }

  run(): Fields {
    const { chance } = this;
    const parties = () => ({ a: { replicas: chance.between(1, 2) }, b: { optional: chance.happens(0.3) } });
    const width = chance.happens(0.5)
      ? { slots: 2 }
      : { parties: parties(), restartOnWorkerRestart: chance.happens(0.5) };
    return {
      command: ["work"],
      ...chance.some([
        [0.4, () => ({ group: "big" })],
        [0.2, () => ({ group: "big", ...width })],
        [this.limited, () => this.limits()],
        [0.3, () => ({ priority: chance.between(-1, 2) })],
        [0.3, () => ({ retries: chance.between(1, 2), retryDelay: chance.pick([0, 1, 8]) })],
        [0.15, () => ({ timeout: chance.pick([4, 12, 60]) })],
        [0.08, () => ({ maxWait: chance.pick([4, 20, 90]) })],
        [0.1, () => ({ delay: chance.pick([4, 20, 90]) })],
        [0.06, () => ({ hold: true })],
        [0.1, () => ({ skipExitCode: SKIP_EXIT_CODE })],
        [0.1, () => ({ lostHostRetries: chance.between(0, 1) })],
      ]),
    };
  }

  sweep(count = this.chance.between(2, 4)): Fields {
    const run = this.run();
    if (!this.chance.happens(0.4)) return { ...run, count };
    const maxConcurrent = this.chance.between(1, 3);
    return { ...run, count, maxConcurrent, env: { ...run.env, SWEEP_CAP: String(maxConcurrent) } };
  }

  pipeline(): Fields {
    const { chance } = this;
    const names = ["a", "b", "c", "d"].slice(0, chance.between(2, 4));
    const steps = names.map((name, index) => {
      const after = names.slice(0, index).filter(() => chance.happens(0.6));
      return [name, { ...(chance.happens(0.25) ? this.sweep(2) : this.run()), after }];
    });
    const cap = chance.some([[0.2, () => ({ maxConcurrent: 2, env: { PIPELINE_CAP: "2" } })]]);
    return { steps: Object.fromEntries(steps), failFast: chance.happens(0.6), ...cap };
  }

  edit(): Fields {
    const { chance } = this;
    return chance.pick([
      () => ({ set: { priority: chance.between(-1, 3) } }),
      () => ({ set: { group: chance.pick(GROUPS) } }),
      () => ({ set: this.limits() }),
      () => ({ unset: ["limits", ...LIMITS.map((limit) => `env.WEIGHT_${limit}`)] }),
      () => ({ set: { delay: chance.pick([0, 8]) } }),
    ])();
  }

  private limits(): Fields {
    const names = this.chance.happens(0.3) ? LIMITS : [this.chance.pick(LIMITS)];
    const weights = names.map((name) => [name, this.chance.pick([1, 1, 2])]);
    const env = weights.map(([name, weight]) => [`WEIGHT_${name}`, String(weight)]);
    return { limits: Object.fromEntries(weights), env: Object.fromEntries(env) };
  }
}
