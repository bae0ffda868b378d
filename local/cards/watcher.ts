import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { formatSize, SECOND } from "../../shared/contract/units.ts";
import type { Card, CardReading } from "../../shared/rules/scheduling/card.ts";
import { isAlive } from "../batch/processes.ts";
import type { Tenant } from "../batch/tenants.ts";
import { type Attribution, attribute } from "./attribution.ts";
import { NvidiaSmi } from "./nvidia-smi.ts";

export interface WatcherOptions {
  cards: Card[];
  log: Log;
  /** The MiB of other programs' use from which a card is avoided. Without it nothing is polled or avoided. */
  foreignUse?: number;
  tenantsSince(time: number): Tenant[];
  /** A card is no longer avoided. */
  cardIsBack(): void;
}

type Readings = Map<number, CardReading>;

const POLL_MILLISECONDS = 3 * SECOND;
/** How long the driver may take to give back the memory of a job that has ended. */
const SETTLE_MILLISECONDS = 5 * SECOND;

/** Watches what other programs do on the cards. A card that cannot be read keeps its last state. */
export class CardWatcher {
  readonly avoided = new Set<number>();
  private readonly nvidiaSmi = new NvidiaSmi();
  private readonly attributions = new Map<number, Attribution>();
  private current: Promise<unknown> = Promise.resolve();
  private next?: Promise<Readings>;
  private trouble?: string;
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(private readonly options: WatcherOptions) {}

  /** Takes the first reading, and refuses to go on if there can be none. */
  async start(): Promise<void> {
    if (this.options.foreignUse === undefined) return;
    if (this.options.cards.length === 0)
      throw new Refusal("--foreign-use: there are no GPUs to watch. Check --gpus, or that nvidia-smi lists them.");
    const readings = await this.look().catch((error) => {
      throw new Refusal(`--foreign-use: ${messageOf(error)}`);
    });
    if (readings.size === 0) throw new Refusal(`--foreign-use: ${this.gapIn(readings)}`);
    this.polled(this.gapIn(readings));
  }

  inspect(): Promise<Readings> {
    return this.look().catch(() => new Map());
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    this.nvidiaSmi.close();
  }

  /** Says what is wrong once, and arranges the next poll. */
  private polled(trouble: string | undefined): void {
    if (this.closed) return;
    const { log } = this.options;
    if (trouble && !this.trouble) log.warn(`other programs' use of GPUs may go unseen: ${trouble}`);
    if (!trouble && this.trouble) log.info("nvidia-smi tells of every GPU again");
    this.trouble = trouble;
    const poll = async (): Promise<void> => this.polled(await this.look().then((seen) => this.gapIn(seen), messageOf));
    this.timer = setTimeout(poll, POLL_MILLISECONDS);
  }

  private gapIn(readings: Readings): string | undefined {
    const unread = this.options.cards.filter(({ index }) => !readings.has(index)).map(({ index }) => index);
    return unread.length > 0 ? `nvidia-smi does not tell the memory in use on GPU ${unread.join(",")}` : undefined;
  }

  /** A reading that begins after the call. All who ask during one reading share the next. */
  private look(): Promise<Readings> {
    this.next ??= this.current.then(() => {
      const reading = this.read();
      this.next = undefined;
      this.current = reading.catch(() => undefined);
      return reading;
    });
    return this.next;
  }

  private async read(): Promise<Readings> {
    const { cards, foreignUse, tenantsSince } = this.options;
    const readings: Readings = new Map();
    if (this.closed || cards.length === 0) return readings;
    const since = Date.now() - SETTLE_MILLISECONDS;
    // Asked on both sides, because jobs and their processes come and go while nvidia-smi runs.
    const before = tenantsSince(since);
    const usages = await this.nvidiaSmi.usage();
    if (this.closed) return readings;
    const tenants = [...before, ...tenantsSince(since)];
    for (const { index } of cards) {
      const usage = usages.get(index);
      if (!usage) continue;
      const attribution = attribute({ index, usage, tenants, previous: this.attributions.get(index), isAlive });
      const { foreignMemory } = attribution;
      readings.set(index, { usedMemory: usage.usedMemory, utilization: usage.utilization, foreignMemory });
      // Without polling, the previous reading could be days old.
      if (foreignUse === undefined) continue;
      this.attributions.set(index, attribution);
      this.mark(index, foreignMemory >= foreignUse, foreignMemory);
    }
    return readings;
  }

  private mark(index: number, isAvoided: boolean, foreignMemory: number): void {
    if (isAvoided === this.avoided.has(index)) return;
    const { log, cardIsBack } = this.options;
    const use = `other programs use ${formatSize(foreignMemory)} of it`;
    if (isAvoided) {
      this.avoided.add(index);
      log.info(`GPU ${index} is avoided: ${use}`, { gpu: index, foreignMemory });
    } else {
      this.avoided.delete(index);
      log.info(`GPU ${index} is back: ${use}`, { gpu: index, foreignMemory });
      cardIsBack();
    }
  }
}
