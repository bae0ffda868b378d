import { cohortOf, laneIn, lanesOf, PAST_USERS, past, queueOf, type Slice, sliceOf } from "../../ports/keys.ts";
import type { Stored, TablePorts } from "../../ports/table.ts";
import type { Rank } from "../../rules/scheduling/fair-share.ts";
import { isSameTicket, type PoolId, poolOf, setBehind, ticketText } from "../../rules/scheduling/ledger.ts";
import {
  laneNeedsOf,
  laneOf,
  priorityIn,
  type QueueEntry,
  sweepOrderOf,
  withPriority,
} from "../../rules/scheduling/queue-entry.ts";
import type { Decision } from "../../rules/scheduling/snapshot.ts";
import { queueEntries } from "./queue.ts";
import { type Listing, Roster } from "./roster.ts";

const FIRST_PAGE = 16;
const LARGEST_PAGE = 256;
/** Enough to show what the runs of one sweep are held up by. */
const GLANCE = 4;
/** How many pages past a lane's head, and how many of its users, are tried for a gap. A page has 16 single runs, or gets past one sweep. */
const LOOKAHEAD = 12;

/** A part of a group's queue that has been read up to some entry. */
interface Cursor {
  slice: Slice;
  /** The lane that it goes through, unless it goes through the whole queue in order. */
  lane?: string;
  last: Stored<QueueEntry>;
  pageSize: number;
}

/** A part of the queue that has not been read. */
export interface Unread {
  /** What an entry there needs at the least. */
  least: QueueEntry;
  /** The best score that its users have, where they are several. */
  score?: number;
  readOn(decisions: Decision[]): Promise<void>;
}

/** What decides among users. There is no score for one whom a budget holds back. */
export type UserRanking = (listing: Listing["value"]) => { score: number; mayLoseTies: boolean } | undefined;

/**
 * Reads no more of a group's queue than decides what starts. It goes through the queue in order for as long as that
 * pays, and then turns to the heads of the lanes.
 */
export class QueueReader {
  readonly entries = new Map<string, QueueEntry>();
  private cursors: Cursor[] = [];
  private roster?: Roster;
  /** No unread entry goes before this order. */
  private readUpTo = "";
  /** By lane: the pages that have ended in a run that could not start, and the users that have been opened. */
  private readonly tried = new Map<string | undefined, { pages: number; users: number }>();
  private readonly fullLimits = new Set<PoolId>();

  constructor(
    private readonly ports: TablePorts,
    readonly group: string,
    /** Whether nothing that needs a GPU, or this limit, can start or make room. */
    private readonly isExhausted: (limit?: string) => Promise<boolean>,
  ) {}

  /** The named users who have runs that were not read. */
  get listed(): Listing["value"][] {
    return this.roster?.waiting ?? [];
  }

  get hasUnread(): boolean {
    return this.cursors.length > 0 || this.listed.length > 0;
  }

  /** A sweep's runs lie together by their needs, so a page of others may come before one that was edited. */
  isPageBehindItsSweep(entry: QueueEntry): boolean {
    const [sweep, cohort] = [sweepOrderOf(entry), cohortOf(entry)];
    const before = [...this.entries.values()].filter((read) => sweepOrderOf(read) === sweep && cohortOf(read) < cohort);
    return before.length >= FIRST_PAGE;
  }

  /**
   * `thorough` also finds what a crash has left in a lane alone, and prunes the roster, once the queue is short.
   * `byTurns` is for fair share, under which the queue's own order says little.
   */
  async start({ thorough, byTurns }: { thorough: boolean; byTurns: boolean }): Promise<void> {
    const roster = thorough ? await Roster.read(this.ports, this.group) : undefined;
    await this.read({ slice: queueOf(this.group), pageSize: FIRST_PAGE });
    if (this.cursors.length > 0) return byTurns ? this.readLanes() : undefined;
    if (!roster) return;
    await this.page(lanesOf(this.group), FIRST_PAGE);
    await roster.prune([...this.entries.values()]);
  }

  /** The timeouts there are unknown, so any gap may be for them, until the search has gone deep enough. */
  unread(ranking: UserRanking, mayNeedNoSlot: boolean): Unread[] {
    const standIn = (order: string, tries: number) => ({
      ...{ id: "", ticket: 0, group: this.group, order },
      timeout: tries < LOOKAHEAD ? 0 : Number.POSITIVE_INFINITY,
    });
    const beyondCursors = this.cursors.map((cursor): Unread => {
      const { lane, last } = cursor;
      const needs = lane
        ? laneNeedsOf(last.value)
        : { limits: {}, jobs: mayNeedNoSlot ? [] : [{ slots: 1, gpus: 0, devices: null }] };
      return {
        least: { ...needs, ...standIn(past(last.value.order), this.triedIn(lane).pages) },
        readOn: (decisions) =>
          this.readOn(
            cursor,
            decisions.find(({ waiter }) => isSameTicket(waiter, last.value)),
          ),
      };
    });
    const heads = this.roster?.heads((listing) => this.rankOf(listing, ranking)) ?? [];
    const unopened = heads.map(({ listing, rank }): Unread => {
      // It stands for the lane's other users too, so this one's GPU cap must not hold it back.
      const { user, isNamed, isPromised, ...needs } = listing.value;
      const least = { ...needs, ...standIn(rank.order, this.triedIn(laneIn(listing.key)).users) };
      return { least, score: rank.score, readOn: () => this.openUser(listing) };
    });
    return [...beyondCursors, ...unopened];
  }

  /** Among users with equal scores, as new ones have, the age of their last run spares the reading of them all. */
  private rankOf(listing: Listing["value"], ranking: UserRanking): Rank | undefined {
    const ranked = ranking(listing);
    if (!ranked) return undefined;
    const least = ranked.mayLoseTies ? listing.order : withPriority("#", priorityIn(listing.order));
    return { score: ranked.score, order: [least, this.readUpTo].sort()[1] ?? least };
  }

  private triedIn(lane: string | undefined): { pages: number; users: number } {
    const tried = this.tried.get(lane) ?? { pages: 0, users: 0 };
    this.tried.set(lane, tried);
    return tried;
  }

  private async openUser(listing: Listing): Promise<void> {
    const lane = laneIn(listing.key);
    this.triedIn(lane).users++;
    const { items, hasMore } = await this.read({ slice: sliceOf(listing.value), lane, pageSize: FIRST_PAGE });
    await this.roster?.opened(listing, items, hasMore);
  }

  /** `decision` is that of the cursor's last entry, which has none if it was passed over. */
  private async readOn(cursor: Cursor, decision: Decision | undefined): Promise<void> {
    const { slice, lane, last } = cursor;
    const resume = async (pageSize: number, after: string): Promise<void> => {
      this.cursors = this.cursors.filter((other) => other !== cursor);
      await this.read({ ...cursor, pageSize }, after);
    };
    const grown = Math.min(cursor.pageSize * 4, LARGEST_PAGE);
    if (decision && decision.kind !== "wait") return resume(grown, last.key.sk);

    const limits = decision?.short.filter((pool) => poolOf(pool).kind === "limit") ?? [];
    const [fullSet] = limits.flatMap((pool) => setBehind(pool) ?? []).sort();
    const isNews = limits.some((pool) => !this.fullLimits.has(pool));
    for (const pool of limits) this.fullLimits.add(pool);
    // Each full limit has a holder, so there are no more of these steps than runs that hold slots.
    if (fullSet !== undefined) {
      const set = last.value.order.split(".", fullSet.split(".").length).join(".");
      return resume(GLANCE, past(slice.prefix + set));
    }
    const pastCohort = past(slice.prefix + cohortOf(last.value));
    if (!decision || (isNews && !lane)) return resume(GLANCE, pastCohort);
    if (!lane) return this.readLanes();
    // A budget or one user's cap says nothing about the runs behind, so this is no search for a gap, and has no depth.
    const isCapped = !last.value.isNamed && decision.short.some((pool) => poolOf(pool).kind === "user");
    if (decision.waiter.barredBy !== undefined || isCapped)
      return resume(last.value.isSweepMember ? GLANCE : grown, pastCohort);
    this.triedIn(lane).pages++;
    return resume(FIRST_PAGE, pastCohort);
  }

  private async page(
    { pk, prefix }: Slice,
    limit: number,
    after?: string,
  ): Promise<{ items: QueueEntry[]; last?: Stored<QueueEntry> }> {
    const { items, next } = await queueEntries.page(this.ports, pk, { prefix, after, limit });
    for (const { value } of items) this.entries.set(ticketText(value), value);
    return { items: items.map(({ value }) => value), last: next ? items.at(-1) : undefined };
  }

  private async read(cursor: Omit<Cursor, "last">, after?: string): Promise<{ items: QueueEntry[]; hasMore: boolean }> {
    const { items, last } = await this.page(cursor.slice, cursor.pageSize, after);
    if (last) this.cursors.push({ ...cursor, last });
    return { items, hasMore: last !== undefined };
  }

  /** Takes over from the one cursor, which has gone through the queue in order. */
  private async readLanes(): Promise<void> {
    this.readUpTo = this.cursors.pop()?.last.value.order ?? "";
    this.roster = await Roster.read(this.ports, this.group);
    const all = lanesOf(this.group);
    for (let after = PAST_USERS; ; ) {
      const { last } = await this.page(all, FIRST_PAGE, after);
      if (!last) return;
      const lane = laneOf(last.value);
      const blocked = await this.firstExhausted(lane);
      const slice = lanesOf(this.group, lane.slice(0, blocked + 1));
      if (blocked === lane.length - 1) this.cursors.push({ slice, lane: lane.join("/"), last, pageSize: FIRST_PAGE });
      after = past(slice.prefix);
    }
  }

  /** The first part of a lane's path that stops every lane under it, or else its last. */
  private async firstExhausted([kind, ...rest]: string[]): Promise<number> {
    if (kind === "gpu" && (await this.isExhausted())) return 0;
    for (const [index, limit] of rest.slice(0, -1).entries()) if (await this.isExhausted(limit)) return index + 1;
    return rest.length;
  }
}
