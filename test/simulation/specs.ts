import type { RunEdit } from "../../shared/contract/schema/change.ts";
import type { Spec, Step } from "../../shared/contract/schema/spec.ts";
import type { Chance } from "./chance.ts";
import { SKIP_EXIT_CODE } from "./job.ts";
import { search, withDecisions } from "./searches.ts";
import { PROJECTS } from "./team.ts";
import { isResultsSeed, LARGE_CARD, type Size, type World } from "./world.ts";

export const GROUPS = ["default", "big"];
export const LIMITS = ["licence", "disk"];
export const CAP = "team";
/** The tag that triggers listen for. */
export const WATCHED = "watched";

const KINDS = ["run", "run", "run", "run", "sweep", "pipeline"] as const;
const KINDS_WITH_RESULTS = ["run", "search", "search", "experiment", "experiment", "experiment"] as const;

/** Random specs. A job's variables repeat what its run was promised, so that it can be checked without the tables. */
export class Specs {
  private readonly chance: Chance;
  private readonly size: Size;
  /** How often runs need limits, wait for other runs, and have several nodes. */
  private readonly limited: number;
  private readonly chained: number;
  private readonly spread: number;
  /** How often they need GPUs, have a timeout that could fit a gap, and may be preempted. */
  private readonly gpus: number;
  private readonly timed: number;
  private readonly preemptible: number;
  private readonly hasProjects: boolean;
  /** Seconds. Only a job that lasts over a minute is sure to meet an accrual. */
  private readonly lengths: number[];
  private readonly hasResults: boolean;
  private edits = 0;

  constructor({ chance, size, hasGpus, team, seed }: World) {
    this.hasResults = isResultsSeed(seed);
    this.hasProjects = team !== undefined;
    this.lengths = team ? [10, 25, 50, 150, 200] : [10, 25, 50];
    this.chance = chance;
    this.size = size;
    this.gpus = hasGpus ? 0.85 : 0;
    this.timed = chance.pick([0.15, hasGpus ? 0.7 : 0.15]);
    this.preemptible = chance.pick(hasGpus ? [0, 0.3, 0.6] : [0, 0, 0.3]);
    this.limited = chance.pick([0, 0.3, 0.8]);
    this.chained = chance.pick([0, 0.2, 0.6]);
    this.spread = chance.pick([0, 0, 0.1, 0.4]);
  }

  submission(earlier: string[]): Spec {
    const { chance } = this;
    const spec: Spec = this[chance.pick(this.hasResults ? KINDS_WITH_RESULTS : KINDS)]();
    if (earlier.length > 0 && chance.happens(this.chained)) spec.after = [chance.pick(earlier), chance.pick(earlier)];
    if (chance.happens(0.5)) spec.tags = [WATCHED];
    return spec;
  }

  task(): Spec {
    const { hold, env: { HELD, ...env } = {}, ...spec } = this.chance.happens(0.2) ? this.sweep(2) : this.run();
    return { ...spec, env };
  }

  sweep(count = this.chance.between(2, this.size.slots)): Step {
    const run = this.run();
    if (!this.chance.happens(0.4)) return { ...run, count };
    const maxConcurrent = this.chance.between(1, this.size.slots - 1);
    return { ...run, count, maxConcurrent, env: { ...run.env, SWEEP_CAP: String(maxConcurrent) } };
  }

  /** What the runs of a crowd have in common, so that their order is the turns' alone. */
  ofCrowd(): Step {
    const { chance } = this;
    const gpus = this.gpus > 0 ? chance.pick([1, 1, 2]) : 0;
    return { command: ["work"], group: "big", gpus, ...(chance.happens(this.timed) && { timeout: 60 }) };
  }

  /** Nothing where there are no projects. */
  project(): Step {
    if (!this.hasProjects) return {};
    const project = this.chance.pick(PROJECTS);
    return { project, env: { PROJECT: project } };
  }

  edit(): RunEdit {
    const { chance } = this;
    const version = `v${++this.edits}`;
    return chance.pick<RunEdit>([
      { set: { priority: chance.between(-1, 3), command: ["work", version], env: { VERSION: `${version}-{{slot}}` } } },
      { set: { group: chance.pick(GROUPS) } },
      { set: this.limits() },
      ...(this.hasProjects ? [{ set: this.project() }] : []),
      { set: { timeout: chance.pick([8, 40]) } },
      { unset: ["limits", ...LIMITS.map((limit) => `env.WEIGHT_${limit}`)] },
      { set: { delay: chance.pick([0, 8]) } },
      chance.happens(0.3) ? { unset: ["delay"] } : { set: { delay: chance.pick([2, 30]) } },
    ]);
  }

  private run(): Step {
    const { chance } = this;
    const delay = chance.pick([4, 20, 90]);
    const shape = chance.happens(this.spread) ? this.nodes() : chance.happens(0.2) ? this.wide() : {};
    const parts = chance.some<Step>([
      [this.gpus ? 0.7 : 0.4, { group: "big" }],
      [1, { ...shape, ...(chance.happens(this.gpus) && this.cards(shape)) }],
      [0.6, this.project()],
      [this.preemptible, { preemptible: true }],
      [this.gpus / 2, { env: { SECONDS: String(chance.pick(this.lengths)) } }],
      [0.04, { stallTimeout: 60, env: { OUTPUT: chance.pick(["steady", "none"]) } }],
      [this.limited, this.limits()],
      [this.gpus ? 0.6 : 0.3, { priority: chance.between(-1, 2) }],
      [0.3, { retries: chance.between(1, 2), retryDelay: chance.pick([0, 1, 8]) }],
      [this.timed, { timeout: chance.pick([4, 12, 60, 300]) }],
      [0.08, { maxWait: chance.pick([4, 20, 90]) }],
      [0.1, { delay, env: { DELAY: String(delay) } }],
      [0.06, { hold: true, env: { HELD: "yes" } }],
      [0.1, { skipExitCode: SKIP_EXIT_CODE }],
      [0.1, { lostHostRetries: chance.between(0, 1) }],
      [this.hasResults ? 0.95 : 0, { env: { EPOCHS: "2" } }],
    ]);
    return parts.reduce((run, part) => Object.assign(run, part, { env: { ...run.env, ...part.env } }), {
      command: ["work", "{{index}}", "{{slot}}"],
    });
  }

  private search(most = 7): Step {
    return search(this.chance, this.run(), most);
  }

  /** A pipeline that decides. It is mostly a chain, and its steps seldom end without running, so that there are values to go by. */
  private experiment(): Spec {
    const { chance } = this;
    const names = [..."abcd"].slice(0, chance.between(2, 4));
    const steps = names.map((name, index): [string, Step] => {
      const after = names.slice(0, index).filter((_, earlier) => chance.happens(earlier === index - 1 ? 0.85 : 0.3));
      const { maxWait, ...step } = chance.happens(0.3) ? this.search(3) : this.run();
      return [name, { ...step, after }];
    });
    return { steps: withDecisions(chance, Object.fromEntries(steps)), failFast: chance.happens(0.6) };
  }

  private wide(): Step {
    const { chance } = this;
    const most = this.size.slots / 2;
    if (chance.happens(0.5)) return { group: "big", slots: chance.between(2, most) };
    const parties = { a: { replicas: chance.between(1, Math.min(most, 4)) }, b: { optional: chance.happens(0.3) } };
    return { group: "big", parties, restartOnWorkerRestart: chance.happens(0.5) };
  }

  /** No more than the four cards, of which two are large. */
  private cards({ nodes = 1, parties }: Step): Step {
    const { chance } = this;
    const jobs = parties ? Object.values(parties).reduce((sum, { replicas = 1 }) => sum + replicas, 0) : nodes;
    const gpus = Math.min(chance.pick([1, 1, 1, 2, 2, 3, 4]), Math.floor(4 / jobs));
    return gpus > 0 && gpus * jobs <= 2 && chance.happens(0.3) ? { gpus, gpuMemory: LARGE_CARD } : { gpus };
  }

  private nodes(): Step {
    const nodes = this.chance.between(1, 3);
    return { nodes, env: { NODES: String(nodes) } };
  }

  private pipeline(): Spec {
    const { chance } = this;
    const names = [..."abcdefgh"].slice(0, chance.between(2, this.size.slots));
    const steps = names.map((name, index): [string, Step] => {
      const after = names.slice(0, index).filter(() => chance.happens(0.6));
      return [name, { ...(chance.happens(0.25) ? this.sweep(2) : this.run()), after }];
    });
    const [cap] = chance.some<Spec>([[0.2, { maxConcurrent: 2, env: { PIPELINE_CAP: "2" } }]]);
    return { steps: Object.fromEntries(steps), failFast: chance.happens(0.6), ...cap };
  }

  private limits(): Step {
    const names = this.chance.happens(0.3) ? LIMITS : [this.chance.pick(LIMITS)];
    const weights = names.map((name) => [name, this.chance.pick([1, 1, 2])] as const);
    const env = weights.map(([name, weight]) => [`WEIGHT_${name}`, String(weight)] as const);
    return { limits: Object.fromEntries(weights), env: Object.fromEntries(env) };
  }
}
