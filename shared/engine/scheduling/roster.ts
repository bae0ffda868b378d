import { laneIn, rosterKey, rosterOf } from "../../ports/keys.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import { goesBefore, type Rank } from "../../rules/scheduling/fair-share.ts";
import { type LaneNeeds, laneNeedsOf, priorityIn, type QueueEntry } from "../../rules/scheduling/queue-entry.ts";

/** Says that a named user may have runs of one priority in one lane. `order` is that of the last one to be queued. */
export type Listing = Stored<LaneNeeds & Pick<QueueEntry, "order" | "isPromised">>;

const listings = new Table<Listing["value"]>("slotsTable");

/** It follows the entries, and always writes. So whoever has just found the lane empty fails to strike it off. */
export async function enrol(ports: TablePorts, entries: QueueEntry[]): Promise<void> {
  const items = entries
    .filter(({ isNamed }) => isNamed)
    .map((entry) => ({
      key: rosterKey(entry),
      value: { ...laneNeedsOf(entry), order: entry.order, isPromised: entry.isPromised },
    }));
  if (items.length > 0)
    await listings.putMany(ports, [...new Map(items.map((item) => [item.key.pk + item.key.sk, item])).values()]);
}

/** The named users of a group whose lanes have not been read. With it, the best of any number is found in two reads. */
export class Roster {
  private constructor(
    private readonly ports: TablePorts,
    private unopened: Listing[],
  ) {}

  static async read(ports: TablePorts, group: string): Promise<Roster> {
    const { pk, prefix } = rosterOf(group);
    return new Roster(ports, await listings.all(ports, pk, { prefix }));
  }

  get waiting(): Listing["value"][] {
    return this.unopened.map(({ value }) => value);
  }

  /** The first in each lane, among those that have a rank. */
  heads(rankOf: (listing: Listing["value"]) => Rank | undefined): { listing: Listing; rank: Rank }[] {
    const heads = new Map<string, { listing: Listing; rank: Rank }>();
    for (const listing of this.unopened) {
      const rank = rankOf(listing.value);
      const head = heads.get(laneIn(listing.key));
      if (rank && (!head || goesBefore(rank, head.rank))) heads.set(laneIn(listing.key), { listing, rank });
    }
    return [...heads.values()];
  }

  /** Takes in the first entries of a user's lane, and strikes off the priorities that they show to be empty. */
  async opened({ key, value }: Listing, first: QueueEntry[], hasMore: boolean): Promise<void> {
    const own = this.unopened.filter((each) => each.value.user === value.user && laneIn(each.key) === laneIn(key));
    this.unopened = this.unopened.filter((each) => !own.includes(each));
    const readDownTo = hasMore ? priorityIn(first.at(-1)?.order ?? "") : Number.NEGATIVE_INFINITY;
    await this.strikeOff(
      own.filter((each) => priorityIn(each.value.order) > readDownTo),
      first,
    );
  }

  /** Strikes off those that have no run in a queue that has been read whole. */
  prune(queue: QueueEntry[]): Promise<void> {
    return this.strikeOff(this.unopened, queue);
  }

  private async strikeOff(some: Listing[], unless: QueueEntry[]): Promise<void> {
    if (some.length === 0) return;
    const used = new Set(unless.filter(({ isNamed }) => isNamed).map((entry) => rosterKey(entry).sk));
    for (const listing of some.filter(({ key }) => !used.has(key.sk)))
      await listings.deleteIfUnchanged(this.ports, listing);
  }
}
