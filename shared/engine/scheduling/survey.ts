import pMap from "p-map";
import { CARDS } from "../../contract/protocol.ts";
import { SECOND } from "../../contract/units.ts";
import { type Balance, barOf } from "../../rules/money/budget.ts";
import { setsAround } from "../../rules/runs/id.ts";
import type { CardState } from "../../rules/scheduling/card.ts";
import { PROMISED_SCORE, scoreOf, turnOf, withOccupants } from "../../rules/scheduling/fair-share.ts";
import { capsOf, occupantsOf, waiterOf } from "../../rules/scheduling/holders.ts";
import { type Pool, type PoolId, poolId, poolOf, ticketText, usedOf, userPool } from "../../rules/scheduling/ledger.ts";
import { gpusOf, type LaneNeeds, type QueueEntry, sweepOrderOf } from "../../rules/scheduling/queue-entry.ts";
import { gpusWanted, poolsOf } from "../../rules/scheduling/room.ts";
import { schedule } from "../../rules/scheduling/schedule.ts";
import type { Decisions, Snapshot, Waiter } from "../../rules/scheduling/snapshot.ts";
import type { Inherited } from "../../rules/spec/launch.ts";
import type { Context } from "../context.ts";
import { inheritedFrom, readSettings } from "../groups/store.ts";
import { NO_ACCOUNTS, readAccounts } from "../money/accounts.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { type OpenLedger, readPools } from "./ledger.ts";
import { QueueReader, type Unread, type UserRanking } from "./queue-reader.ts";
import type { Listing } from "./roster.ts";

/** One round starts, or makes room for, about this many at most. */
const LARGEST_BATCH = 250;

/** All that competes for some pools: their groups, the best runs queued there, the pools that those need, and so on. */
export class Survey {
  readonly pools = new Map<PoolId, OpenLedger>();
  /** By ticket. */
  readonly entries = new Map<string, QueueEntry>();
  /** Read when they are first needed, which is after the first ledgers. */
  accounts = NO_ACCOUNTS;
  private readonly asked = new Set<PoolId>();
  private readonly readers = new Map<string, QueueReader>();
  private readonly waiters = new Map<QueueEntry, Waiter>();
  private readonly inherited = new Map<string, Inherited>();
  private readonly promised = new Set<string>();
  private standIns: Waiter[] = [];
  private readonly cards: CardState[];

  constructor(
    private readonly context: Context,
    /** Sets whose runs are being ended, and so are left out. */
    private readonly passedOver: ReadonlySet<string> = new Set(),
  ) {
    this.cards = context.machine?.cards() ?? [];
  }

  /** Reads these ledgers, with the groups that share each pool and the caps that cover each group. */
  async open(ids: PoolId[]): Promise<void> {
    const fresh = [...new Set(ids)].filter((id) => !this.asked.has(id));
    if (fresh.length === 0) return;
    for (const id of fresh) this.asked.add(id);
    const found = [...(await readPools(this.context, fresh)).values()];
    if (found.some(({ kind }) => kind === "user")) await this.readAccounts();
    for (const pool of found) {
      const capacity = pool.kind === "user" ? this.accounts.userCaps.get(pool.id) : pool.capacity;
      if (capacity !== undefined) this.pools.set(pool.id, { ...pool, capacity });
    }
    await this.open(found.flatMap((pool) => [...pool.groups.map((name) => poolId("group", name)), ...capsOf(pool)]));
  }

  /** Whether only groups have been opened, and none of them can start a run, whatever is queued. */
  isFull(): boolean {
    return [...this.asked]
      .map((id) => this.pools.get(id))
      .every((pool) => pool?.kind === "group" && (pool.paused || (isExhausted(pool) && !pool.hasRunsAtPeers)));
  }

  /** Whether the search stopped short of this run and of its sweep, once `decide` has been through. */
  isBeyondSearch(entry: QueueEntry): boolean {
    const { entries, hasUnread = false } = this.readers.get(entry.group) ?? {};
    return hasUnread && ![...(entries?.values() ?? [])].some((read) => sweepOrderOf(read) === sweepOrderOf(entry));
  }

  /** Whether a dispatcher may give its room to a later run of its sweep without having read it. */
  mayBePassedOver(entry: QueueEntry): boolean {
    return this.readers.get(entry.group)?.isPageBehindItsSweep(entry) ?? false;
  }

  /** The runs that have been read, and stand-ins for those of named users that have not. */
  queued(): (QueueEntry | Listing["value"])[] {
    return [...this.entries.values(), ...[...this.readers.values()].flatMap(({ listed }) => listed)];
  }

  /** The spent budget that holds these runs back. */
  barOf(runs: LaneNeeds & Pick<QueueEntry, "project" | "hasPeerGpus">, hasCards = false): Balance | undefined {
    return barOf(this.accounts.balances, runs, hasCards || runs.hasPeerGpus || gpusOf(runs) > 0);
  }

  /** Reads until what is unread cannot matter, or until there is a full batch to grant. `also` is put among the waiters. */
  async decide(also?: QueueEntry): Promise<Decisions> {
    if (also) this.entries.set(ticketText(also), also);
    await this.readAccounts();
    for (;;) {
      await this.takeIn();
      const snapshot = this.snapshot();
      const ranking = this.rankingIn(snapshot);
      const unread = new Map(
        [...this.readers.values()].flatMap((reader) =>
          reader
            .unread(ranking, this.pools.get(poolId("group", reader.group))?.hasRunsAtPeers ?? false)
            .map((part) => [this.standIn(part), part]),
        ),
      );
      const known = this.asked.size;
      this.standIns = [...unread.keys()];
      await this.open(this.standIns.flatMap(poolsOf));
      if (this.asked.size > known) continue;
      const decided = schedule({ ...snapshot, waiters: [...snapshot.waiters, ...this.standIns] });
      const next = decided.unread && unread.get(decided.unread);
      if (!next || decided.decisions.filter(({ kind }) => kind !== "wait").length >= LARGEST_BATCH) return decided;
      await next.readOn(decided.decisions);
    }
  }

  /** Of what has been read. */
  snapshot(): Snapshot {
    const pools = [...this.pools.values()];
    const usable = this.cards.filter(({ isAvoided, takenBy }) => !isAvoided && takenBy === undefined);
    const now = this.context.clock.now();
    const occupants = occupantsOf(pools);
    const { books, policy, standings } = this.accounts;
    return {
      now,
      capacities: new Map(pools.map(({ id, paused, capacity }) => [id, paused ? 0 : capacity])),
      caps: new Set(pools.flatMap(({ id, gpusOf }) => (gpusOf?.length ? [id] : []))),
      cards: usable.map(({ index }) => index),
      occupants,
      waiters: [...this.waiters.values()].map((waiter) =>
        this.promised.size > 0 && this.promised.has(ticketText(waiter)) ? { ...waiter, score: PROMISED_SCORE } : waiter,
      ),
      standings:
        standings &&
        withOccupants(standings, occupants, { accruedAt: books.accruedAt, halfLife: policy.halfLife, now }),
    };
  }

  /** By pool, the groups that have runs queued for it. */
  askers(): Map<PoolId, Set<string>> {
    const askers = new Map<PoolId, Set<string>>();
    for (const waiter of [...this.waiters.values(), ...this.standIns]) {
      for (const pool of poolsOf(waiter))
        askers.set(pool, (askers.get(pool) ?? new Set()).add(poolOf(waiter.group).name));
    }
    return askers;
  }

  /** The group or limit that an entry names and that no longer exists. */
  missingFor({ group, limits }: QueueEntry): PoolId | undefined {
    return [poolId("group", group), ...Object.keys(limits).map((name) => poolId("limit", name))].find(
      (id) => !this.pools.has(id),
    );
  }

  private async readAccounts(): Promise<void> {
    if (this.accounts === NO_ACCOUNTS) this.accounts = await readAccounts(this.context);
  }

  private rankingIn({ standings, waiters }: Snapshot): UserRanking {
    const seen = new Set(waiters.map(({ turn }) => turn));
    return (listing) => {
      if (this.barOf(listing)) return undefined;
      if (!standings) return { score: 0, mayLoseTies: false };
      if (listing.isPromised) return { score: PROMISED_SCORE, mayLoseTies: false };
      // A user's own runs must keep their order.
      return { score: scoreOf(standings, turnOf(listing)), mayLoseTies: !seen.has(listing.user) };
    };
  }

  private groupNames(): string[] {
    return [...this.asked].map(poolOf).flatMap(({ kind, name }) => (kind === "group" ? [name] : []));
  }

  /** Starts on the queues of new groups, and opens the pools of new entries, until neither brings up more. */
  private async takeIn(): Promise<void> {
    for (let known = -1; known < this.asked.size; ) {
      known = this.asked.size;
      await this.startReaders(this.groupNames().filter((name) => !this.readers.has(name)));
      for (const reader of this.readers.values()) {
        for (const [key, entry] of reader.entries) {
          if (entry.isPromised) this.promised.add(key);
          if (!this.entries.has(key) && ![entry.id, ...setsAround(entry.id)].some((id) => this.passedOver.has(id)))
            this.entries.set(key, entry);
        }
      }
      const fresh = [...this.entries.values()].filter((entry) => !this.waiters.has(entry));
      const waiters = fresh.map((entry) => [entry, this.waiterOf(entry)] as const);
      for (const [entry, waiter] of waiters) this.waiters.set(entry, waiter);
      await this.open(waiters.flatMap(([, waiter]) => poolsOf(waiter)));
    }
  }

  private async startReaders(names: string[]): Promise<void> {
    if (names.length === 0) return;
    const readers = names.map((name) => new QueueReader(this.context, name, (limit) => this.isExhausted(name, limit)));
    for (const reader of readers) this.readers.set(reader.group, reader);
    const open = readers.filter(({ group }) => !this.pools.get(poolId("group", group))?.paused);
    const how = { thorough: this.context.allowance.background, byTurns: this.accounts.standings !== undefined };
    await pMap(open, (reader) => reader.start(how), { concurrency: PARALLEL_WRITES });
    if (this.cards.length === 0) return;
    const settings = await readSettings(this.context, names);
    for (const name of names) this.inherited.set(name, inheritedFrom(settings.all, settings.of(name)));
  }

  private waiterOf(entry: QueueEntry): Waiter {
    const caps = this.existingCaps(entry.group);
    const { settings } = this.context;
    const inherited = this.inherited.get(entry.group);
    const choice = inherited && { classes: settings.classes, cards: this.cards, inherited };
    const waiter = waiterOf(entry, settings, caps, choice);
    const own = userPool(entry.user ?? "");
    const gpus = this.accounts.userCaps.has(own) ? gpusWanted(waiter) : 0;
    if (gpus > 0) waiter.units[own] = gpus;
    return { ...waiter, barredBy: this.barOf(entry, waiter.wishesIn !== undefined)?.name };
  }

  private standIn({ least, score }: Unread): Waiter {
    return { ...this.waiterOf(least), duration: least.timeout * SECOND, score, standsFor: "unread" };
  }

  private existingCaps(group: string): PoolId[] {
    return capsOf(this.pools.get(poolId("group", group))).filter((cap) => this.pools.has(cap));
  }

  private async isExhausted(group: string, limit?: string): Promise<boolean> {
    const gpuPools = [...this.existingCaps(group), ...(this.cards.length > 0 ? [CARDS] : [])];
    const ids = limit === undefined ? gpuPools : [poolId("limit", limit)];
    await this.open(ids);
    const pools = ids.flatMap((id) => this.pools.get(id) ?? []);
    return pools.some((pool) => isExhausted(pool.kind === CARDS ? { ...pool, capacity: this.cards.length } : pool));
  }
}

/** Whether nothing is free, and nothing can be made so. */
function isExhausted(pool: Pool): boolean {
  return usedOf(pool) >= pool.capacity && !pool.holders.some(({ yields }) => yields);
}
