import { MINUTE, SECOND } from "../../../shared/contract/units.ts";
import { VirtualClock } from "../clock.ts";
import { type Fault, type Size, World } from "../world.ts";
import { themeOf } from "./theme.ts";

/** The same timers, on a clock that is wrong by so much. */
class ShiftedClock extends VirtualClock {
  constructor(
    private readonly base: VirtualClock,
    offset: number,
  ) {
    super(base.start + offset);
    this.now = () => base.now() + offset;
  }

  override after(milliseconds: number, act: () => void): ReturnType<VirtualClock["after"]> {
    return this.base.after(milliseconds, act);
  }
}

/** One deployment's own clock, machines and faults. What it counts and finds goes to the `whole`. */
export class SiteWorld extends World {
  override readonly clock: VirtualClock;
  override readonly team = undefined;
  override readonly lacksReconciler = false;
  override readonly size: Size = { slots: 2, submissions: 0 };
  override readonly isFaultFree: boolean;
  override readonly retention: number;
  override readonly counts: World["counts"];
  override readonly faults: World["faults"];
  /** How far its clock is ahead of the true time. */
  readonly offset: number;
  private readonly isSound: boolean;
  private readonly stopsSlowly: boolean;

  constructor(
    private readonly whole: World,
    readonly name: string,
  ) {
    const { chance } = whole;
    super(chance.between(1, 2 ** 30));
    this.offset = chance.happens(0.25) ? chance.pick([-90, -3, 3, 200, 3_600]) * SECOND : 0;
    this.clock = new ShiftedClock(whole.clock, this.offset);
    this.isFaultFree = whole.isFaultFree;
    this.isSound = whole.isFaultFree || chance.happens(0.3);
    this.stopsSlowly = !whole.isFaultFree && (themeOf(whole.seed) === "revocations" || chance.happens(0.2));
    this.retention = chance.happens(0.08) ? chance.pick([20 * SECOND, MINUTE]) : 0;
    this.counts = whole.counts;
    this.faults = whole.faults;
  }

  /** A hidden job is an exception to the promises that has nothing to do with peers, and takes long to settle. */
  override strikes(fault: Fault, weight?: number): boolean {
    if (fault === "slow stop" && this.stopsSlowly) return true;
    return !this.isSound && fault !== "hidden job" && super.strikes(fault, weight);
  }

  override trace(line: () => string): void {
    this.whole.trace(() => `${this.name}: ${line()}`);
  }

  override fail(violation: string): void {
    this.whole.fail(`${violation} (at ${this.name})`);
  }
}
