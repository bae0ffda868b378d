import { isEnded } from "../../shared/contract/schema/status.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/contract/units.ts";
import { UNBILLED } from "../../shared/ports/keys.ts";
import { FAMILIES } from "./checks/all.ts";
import { Deployment } from "./deployment.ts";
import { runOf } from "./job.ts";
import { play, type Result } from "./play.ts";
import type { Grant, Meter } from "./spending.ts";
import { OPERATOR } from "./team.ts";
import { Users } from "./users.ts";
import { BEAT, isResultsSeed, World } from "./world.ts";

/** Far longer than the longest queue of the slowest jobs takes. A long sweep may have to run one at a time. */
const SETTLES_WITHIN = { usually: 4 * HOUR, longSweep: 16 * HOUR };

/** One seed: a few minutes of requests and faults, then calm until everything has settled. */
export function simulate(seed: number, print?: (line: string) => void, variant?: number): Promise<Result> {
  const world = new World(seed, print, variant);
  const simulation = new Simulation(world);
  return play(world, () => simulation.run(), print !== undefined);
}

class Simulation extends Deployment {
  private readonly users: Users;

  constructor(world: World) {
    super(world, world.team && OPERATOR);
    this.users = new Users(world, this.api, this.lambdas, this.executions, this.records, this.asked);
    this.onReleased = (released) => this.reportIfUncharged(released);
    this.watch(FAMILIES);
  }

  async run(): Promise<void> {
    const { world, users } = this;
    const { chance, clock } = world;
    if (world.isFaultFree) this.watchTheClock();
    await users.setUp();
    // A reconciler that comes more often than on AWS meets more work half done.
    const beatsPerTick = chance.pick([3, 15, 15]);
    const busyness = chance.pick([0.2, 0.4, 0.6]);
    // A step is decided up to a minute after its parents' end, and requests should still come then.
    const beats = chance.between(8, 30) * (isResultsSeed(world.seed) ? 2 : 1);
    for (let beat = beats; beat > -10; beat--) {
      await clock.sleep(world.onBeat(BEAT / 2));
      if (clock.now() % MINUTE < BEAT) this.scheduler.ring(clock.now());
      if (beat % beatsPerTick === 0 && !world.lacksReconciler) this.tick();
      clock.after(chance.spread(1, 500), () => this.executions.disturb());
      while (beat > 0 && chance.happens(busyness)) this.lambdas.later(chance.spread(1, 300), () => users.act());
    }
    world.endFaults();
    await this.settle();
    await users.readUsage();
    await users.readResults();
    this.tell((check) => check.settled?.());
  }

  /** The worst moment for a report: an attempt is no longer among the holders, and may not be among the charges yet. */
  private reportIfUncharged(released: Grant[]): void {
    const isUncharged = ({ job, startSeenAt }: Meter): boolean =>
      startSeenAt !== undefined &&
      !this.records.unfinished.has(`${UNBILLED}/${runOf(job)}#${job.env.SLOTWISE_ATTEMPT}`);
    if (released.some(({ meters }) => meters.some(isUncharged))) void this.users.readUsage();
  }

  private async settle(): Promise<void> {
    const { world, lambdas } = this;
    const deadline = world.clock.now() + SETTLES_WITHIN[world.size.longSweep ? "longSweep" : "usually"];
    // Budgets stay for a while, so that passes find them spent and periods turn.
    const liftsAt = world.team ? world.chance.between(2, 4) : 0;
    for (let minute = 0; ; minute++) {
      // Twice, since a stalled request may undo the first.
      if (minute === 0 || minute === 2) await this.users.openUp();
      if (minute === liftsAt) await this.users.lift();
      this.users.releaseHeld();
      if (this.needsTick()) this.tick();
      await world.clock.sleep(world.onBeat(MINUTE - SECOND));

      this.tell((check) => check.everyCalmMinute?.());
      const left = this.leftovers();
      if (left.length === 0 && lambdas.pending === 0) return;
      // What a crash left half stored is kept for a quarter of an hour, in which the passes have nothing to show.
      if (lambdas.pending === 0 && left.every((each) => /^item (live#|runs|unfinished)|outlived/.test(each)))
        await world.clock.sleep(5 * MINUTE);
      if (world.clock.now() > deadline) return world.fail(`never settles: ${left.slice(0, 6).join("; ")}`);
    }
  }

  private needsTick(): boolean {
    const live = [...this.records.entries.values()].filter(({ status }) => !isEnded(status));
    return !this.world.lacksReconciler || live.length === 0;
  }
}
