import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { Chance } from "./chance.ts";
import { VirtualClock } from "./clock.ts";
import { drawTeam, isTeamSeed, type Team } from "./team.ts";

/** Each fault's highest probability, per call, event, job or moment. */
const FAULTS = {
  crash: 0.02,
  stall: 0.04,
  throttle: 0.02,
  "lost reply": 0.02,
  "late request": 0.01,
  "repeated request": 0.03,
  "partial batch": 0.2,
  "stale read": 0.5,
  "dropped event": 0.5,
  "repeated event": 0.4,
  "late event": 0.4,
  "lost host": 0.25,
  "broken pull": 0.15,
  "slow stop": 0.5,
  "hidden job": 0.5,
  "stopped execution": 0.02,
  "killed execution": 0.1,
  "vanished execution": 0.1,
  "redriven execution": 0.8,
};
const LOG_FAULTS = { "lagging log": 0.3, "empty page": 0.5 };
export type Fault = keyof typeof FAULTS | keyof typeof LOG_FAULTS;

/** Requests, job ends and ticks all fall near multiples of this, so that they race with each other. */
export const BEAT = 4 * SECOND;

export const LARGE_CARD = 81_920;
export const FOUR_CARDS = [24_576, 24_576, LARGE_CARD, LARGE_CARD];

/** Every seed that this divides has no faults. */
export const CALM_EVERY = 8;

/** In these, jobs report, sweeps search and pipelines decide. */
export function isResultsSeed(seed: number): boolean {
  return [0, 4, 7].includes(seed % 11);
}

export interface Size {
  /** No group or limit is ever larger, and no ordinary sweep or pipeline. */
  slots: number;
  submissions: number;
  /** The least and most runs of one sweep that is longer than a page. */
  longSweep?: [number, number];
  /** The least and most runs that each of several people queues, so that no page of the queue holds them all. */
  crowd?: [number, number];
}

/** Small worlds find most races, and a large one costs as much as ten of them. Order shows best in a crowd. */
function drawSize(chance: Chance, isFaultFree: boolean, team: Team | undefined): Size {
  if (team && chance.happens(isFaultFree ? 0.5 : 0.1)) return { slots: 4, submissions: 3, crowd: [5, 20] };
  if (chance.happens(team ? 0.02 : 0.05))
    return { slots: chance.pick([4, 16, 32]), submissions: 5, longSweep: [51, 130] };
  return chance.happens(isFaultFree ? 0.6 : 0.15)
    ? { slots: chance.pick([8, 12]), submissions: 10 }
    : { slots: 4, submissions: 5 };
}

/** What all parts of one seed's simulation share. */
export class World {
  readonly clock: VirtualClock;
  readonly team?: Team;
  /** For what people do. Apart from the rest, it keeps a seed's work much the same when the scheduler's calls change. */
  readonly chance: Chance;
  /** For faults, latencies and the scheduler's own draws. */
  readonly noise: Chance;
  readonly isFaultFree: boolean;
  /** Without faults, events alone have to carry every run to its end. */
  readonly lacksReconciler: boolean;
  readonly size: Size;
  /** MiB by index. With none, and a cap, it is like AWS: GPUs are counted but not named. */
  readonly cards: number[];
  readonly hasGpus: boolean;
  /** In milliseconds, and short enough to race with requests. 0 keeps everything. */
  readonly retention: number;
  readonly counts: Record<string, number> = {};
  readonly faults: Partial<Record<Fault, number>> = {};
  /** The first broken promise. */
  violation?: string;
  private rates: Partial<Record<Fault, number>> = {};

  /** A deployment may have them or not. */
  get hasOutputFolders(): boolean {
    return this.seed % 7 === 3;
  }

  constructor(
    readonly seed: number,
    private readonly print?: (line: string) => void,
    /** Another gives the same work and mix of faults, with other luck. */
    variant = 0,
  ) {
    this.chance = new Chance(seed);
    this.noise = new Chance(~seed - variant * 1_000_003);
    this.isFaultFree = seed % CALM_EVERY === 0;
    this.lacksReconciler = seed % (2 * CALM_EVERY) === 0;
    this.team = isTeamSeed(seed) ? drawTeam(this.chance) : undefined;
    this.clock = new VirtualClock(this.team?.startsAt);
    this.size = drawSize(this.chance, this.isFaultFree, this.team);
    this.hasGpus = this.chance.happens(this.isFaultFree || this.team ? 0.85 : 0.5);
    this.cards = this.hasGpus && this.chance.happens(0.75) ? FOUR_CARDS : [];
    this.retention = this.chance.happens(0.12) ? this.chance.pick([20 * SECOND, MINUTE, 20 * MINUTE]) : 0;
    // Each seed has its own mix, since some faults hide what others would show.
    this.drawRates(FAULTS, this.chance);
    this.drawRates(LOG_FAULTS, this.chanceOf("logs"));
  }

  private drawRates(faults: Partial<Record<Fault, number>>, chance: Chance): void {
    for (const [fault, most] of this.isFaultFree ? [] : Object.entries(faults)) {
      if (chance.happens(0.6)) this.rates[fault as Fault] = most * chance.pick([0.1, 0.4, 1]);
    }
  }

  strikes(fault: Fault, weight = 1): boolean {
    if (!this.noise.happens((this.rates[fault] ?? 0) * weight)) return false;
    this.faults[fault] = (this.faults[fault] ?? 0) + 1;
    return true;
  }

  /** For what befalls one thing, whenever it comes. */
  chanceOf(name: string): Chance {
    return new Chance([...name].reduce((hash, letter) => Math.imul(hash, 31) + letter.charCodeAt(0), this.seed));
  }

  endFaults(): void {
    this.rates = {};
    this.trace(() => "faults end");
  }

  /** The time to the first beat that is at least this far off. */
  onBeat(milliseconds: number): number {
    const now = this.clock.now();
    return Math.ceil((now + milliseconds) / BEAT) * BEAT - now + this.noise.between(0, 80);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  trace(line: () => string): void {
    this.print?.(`${((this.clock.now() - this.clock.start) / SECOND).toFixed(3).padStart(9)} ${line()}`);
  }

  fail(violation: string): void {
    this.trace(() => `BROKEN: ${violation}`);
    this.violation ??= violation;
  }
}
