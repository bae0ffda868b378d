import type { RunEdit } from "../../../shared/contract/schema/change.ts";
import type { Spec, Step } from "../../../shared/contract/schema/spec.ts";
import type { Chance } from "../chance.ts";
import { SKIP_EXIT_CODE } from "../job.ts";
import type { Theme } from "./theme.ts";

/** The one limit of every site. */
export const LIMIT = "seats";
export const TASK = "train";

/** What a site offers its partners. A job runs for `SECONDS`, or with 0 for a few. */
export function offeredTask(chance: Chance): Spec {
  return {
    name: TASK,
    command: ["work"],
    params: { seconds: "0" },
    env: { SECONDS: "{{param.seconds}}" },
    ...(chance.happens(0.3) && { skipExitCode: SKIP_EXIT_CODE }),
    // A party has one attempt all the same.
    ...(chance.happens(0.3) && { retries: 1 }),
  };
}

export interface Workload {
  submissions: number;
  /** The shares of it that have parties, that are sweeps or pipelines, that run for minutes, and that need the limit. */
  parted: number;
  sets: number;
  long: number;
  limited: number;
  theme?: Theme;
}

/** Random work for one initiator. */
export class FederatedSpecs {
  constructor(
    private readonly chance: Chance,
    private readonly peers: string[],
    /** The peers that take whole runs from it. */
    private readonly members: string[],
    private readonly workload: Workload,
  ) {}

  submission(): Spec {
    const { chance } = this;
    const run = this.run();
    // It takes a queue for anything to overflow.
    const mayOverflow = this.members.length > 0 && !run.parties && !run.at;
    if (!mayOverflow && !chance.happens(this.workload.sets)) return run;
    if (chance.happens(mayOverflow ? 0.9 : 0.5))
      return { ...run, count: chance.pick([2, 2, 3]), ...(chance.happens(0.2) && { maxConcurrent: 2 }) };
    const second = { ...this.run(), after: chance.happens(0.7) ? ["a"] : [] };
    return { steps: { a: run, b: second }, failFast: chance.happens(0.5) };
  }

  edit(): RunEdit {
    const { chance, members } = this;
    return chance.pick<RunEdit>([
      { set: { priority: chance.between(-1, 2) } },
      { set: { env: { VERSION: String(chance.between(1, 99)) } } },
      { set: { delay: chance.pick([0, 8]) } },
      { unset: ["at"] },
      ...members.map((at) => ({ set: { at } })),
    ]);
  }

  private run(): Step {
    const { chance, members } = this;
    const isParted = this.peers.length > 0 && chance.happens(this.workload.parted);
    const isAway = !isParted && members.length > 0 && chance.happens(0.4);
    const parts = chance.some<Step>([
      [isParted ? 1 : 0, isParted ? this.parties() : {}],
      [isAway ? 1 : 0, { at: chance.pick(members) }],
      [isParted ? 0 : 0.3, { gpus: 1 }],
      [this.workload.limited, { limits: { [LIMIT]: 1 } }],
      [0.15, { priority: chance.between(1, 2) }],
      [0.15, { preemptible: true }],
      [0.25, { retries: 1, retryDelay: chance.pick([0, 8]) }],
      [0.12, { timeout: chance.pick([4, 12, 60]) }],
      [0.1, { maxWait: chance.pick([4, 20, 90]) }],
      [0.04, { hold: true, env: { HELD: "yes" } }],
      [0.15, { lostHostRetries: chance.between(0, 1) }],
    ]);
    return parts.reduce((run, part) => Object.assign(run, part, { env: { ...run.env, ...part.env } }), {
      command: ["work"],
      env: { SECONDS: this.seconds() },
    });
  }

  private parties(): Step {
    const { chance, peers } = this;
    const sure = chance.pick(peers);
    const hasOwn = this.workload.theme === "standoff" || chance.happens(0.8);
    const remote = peers
      .filter((peer) => peer === sure || chance.happens(0.6))
      .map((at) => {
        const optional = (hasOwn || at !== sure) && chance.happens(0.2);
        return [`at_${at}`, { at, task: TASK, params: { seconds: this.seconds() }, optional }];
      });
    const parties = { ...(hasOwn && { own: {} }), ...Object.fromEntries(remote) };
    return { parties, restartOnWorkerRestart: chance.happens(0.4) };
  }

  /** A few outlast a cut, or have to be stopped. */
  private seconds(): string {
    return String(
      this.chance.happens(this.workload.long)
        ? this.workload.theme === "cancels"
          ? 600
          : 300
        : this.chance.pick([0, 0, 0, 25]),
    );
  }
}
