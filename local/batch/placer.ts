import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { Card } from "../../shared/rules/scheduling/card.ts";
import type { Machine } from "../capacity.ts";
import { devicesOf } from "./job.ts";
import type { LiveJob } from "./live-job.ts";
import { obstacleTo, place } from "./placement.ts";
import { takenCards, ungrantedCards } from "./taken-cards.ts";

export interface PlacerOptions {
  machine: Machine;
  log: Log;
  /** The cards that only a job which was granted them may start on. Call `placeWaiting` when one is back. */
  avoided?: ReadonlySet<number>;
  /** A run no longer has a card of `takenCards`. */
  cardFreed?(): void;
}

/** Starts the runner's waiting jobs as cards come free. */
export class Placer {
  private lastTaken: Map<number, string>;
  private placing?: NodeJS.Timeout;
  private closed = false;

  /** `jobs` gives the live ones, oldest first. */
  constructor(
    private readonly jobs: () => LiveJob[],
    private readonly queues: ReadonlyMap<string, Card[]>,
    private readonly options: PlacerOptions,
  ) {
    this.lastTaken = this.takenCards();
  }

  takenCards(): Map<number, string> {
    return takenCards(this.jobs(), this.queues);
  }

  placeWaiting(): void {
    if (this.closed) return;
    const taken = new Set(this.jobs().flatMap(devicesOf));
    const waiting = this.waiting();
    const granted = waiting.filter((job) => ungrantedCards(job, this.queues).length === 0);
    try {
      // Grants go first: behind a job that waits for one party's card, the run's other parties would wait for ever.
      for (const job of granted) this.placeJob(job, taken);
      for (const index of this.options.avoided ?? []) taken.add(index);
      for (const job of waiting) if (!granted.includes(job)) this.placeJob(job, taken);
    } catch (error) {
      this.options.log.error(`cannot start jobs: ${messageOf(error)}`);
      this.placeLater(5 * SECOND);
    }
    this.reportFreed();
  }

  /** Call it once a job is no longer among the live ones. */
  jobLeft(): void {
    if (this.waiting().length > 0) this.placeLater(0);
    this.reportFreed();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.placing);
  }

  private waiting(): LiveJob[] {
    return this.jobs().filter((job) => !job.started);
  }

  private placeLater(milliseconds: number): void {
    clearTimeout(this.placing);
    this.placing = setTimeout(() => this.placeWaiting(), milliseconds);
  }

  /** Adds the cards that the job gets, or waits for, to `taken`. */
  private placeJob(job: LiveJob, taken: Set<number>): void {
    const candidates = this.queues.get(job.plan.queue) ?? [];
    const obstacle = obstacleTo(job.plan.containers, candidates, this.options.machine);
    if (obstacle) return void job.fail(`MISCONFIGURATION:JOB_RESOURCE_REQUIREMENT - ${obstacle}`);
    const placement = place(job.plan.containers, candidates, taken);
    if ("devices" in placement) job.start(placement.devices);
    else job.hold(placement.waitsFor);
    for (const index of "devices" in placement ? placement.devices.flat() : placement.reserves) taken.add(index);
  }

  private reportFreed(): void {
    const before = this.lastTaken;
    this.lastTaken = this.takenCards();
    if ([...before].some(([index, run]) => this.lastTaken.get(index) !== run)) this.options.cardFreed?.();
  }
}
