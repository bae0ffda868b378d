import { cohortOf, lanesOf, past, queueOf, type Slice } from "../../ports/keys.ts";
import type { Stored, TablePorts } from "../../ports/table.ts";
import { type PoolId, poolOf, setBehind, ticketText } from "../../rules/scheduling/ledger.ts";
import { laneOf, namedLimits, type QueueEntry } from "../../rules/scheduling/queue-entry.ts";
import type { Decision } from "../../rules/scheduling/snapshot.ts";
import { queueEntries } from "./queue.ts";

const FIRST_PAGE = 16;
const LARGEST_PAGE = 256;
/** Enough to show what the runs of one sweep are held up by. */
const GLANCE = 4;
/** How many pages past a lane's head are tried for a gap. A page has 16 single runs, or gets past one sweep. */
const LOOKAHEAD = 12;

/** A part of a group's queue that has been read up to some entry. */
export interface Cursor {
  slice: Slice;
  /** Whether it goes through one lane, or through the whole queue in order. */
  isLane: boolean;
  last: Stored<QueueEntry>;
  pageSize: number;
  /** How many of its pages have ended in a run that could not start. */
  tried: number;
}

/**
 * Reads no more of a group's queue than decides what starts. It goes through the queue in order for as long as that
 * pays, and then turns to the heads of the lanes.
 */
export class QueueReader {
  readonly entries = new Map<string, QueueEntry>();
  cursors: Cursor[] = [];
  private readonly fullLimits = new Set<PoolId>();

  constructor(
    private readonly ports: TablePorts,
    readonly group: string,
    /** Whether nothing that needs a GPU, or this limit, can start or make room. */
    private readonly isExhausted: (limit?: string) => Promise<boolean>,
  ) {}

  /** `thorough` also finds an entry that a crash has left in its lane alone, once the queue is short. */
  async start(thorough: boolean): Promise<void> {
    await this.read({ slice: queueOf(this.group), isLane: false, pageSize: FIRST_PAGE, tried: 0 });
    if (thorough && this.cursors.length === 0) await this.page(lanesOf(this.group), FIRST_PAGE);
  }

  /** What an entry beyond the cursor needs at the least. Its timeout is unknown, so any gap may be for it. */
  unreadOf({ isLane, last: { value }, tried }: Cursor): QueueEntry {
    const timeout = tried < LOOKAHEAD ? 0 : Number.POSITIVE_INFINITY;
    const place = { id: "", ticket: 0, group: this.group, order: past(value.order), timeout };
    if (!isLane) return { ...place, limits: {}, jobs: [{ slots: 1, gpus: 0, devices: null }] };
    const limits = Object.fromEntries(namedLimits(value).map((name) => [name, value.limits[name] ?? 0]));
    return { ...place, limits, jobs: value.jobs, preemptible: value.preemptible };
  }

  /** Reads on. `decision` is that of the cursor's last entry, which has none if it was passed over. */
  async readOn(cursor: Cursor, decision: Decision | undefined): Promise<void> {
    this.cursors = this.cursors.filter((other) => other !== cursor);
    const { slice, isLane, last } = cursor;
    const grown = Math.min(cursor.pageSize * 4, LARGEST_PAGE);
    if (decision && decision.kind !== "wait") return this.read({ ...cursor, pageSize: grown }, last.key.sk);

    const limits = decision?.short.filter((pool) => poolOf(pool).kind === "limit") ?? [];
    const [fullSet] = limits.flatMap((pool) => setBehind(pool) ?? []).sort();
    const isNews = limits.some((pool) => !this.fullLimits.has(pool));
    for (const pool of limits) this.fullLimits.add(pool);
    // Each full limit has a holder, so there are no more of these steps than runs that hold slots.
    if (fullSet !== undefined) {
      const set = last.value.order.split(".", fullSet.split(".").length).join(".");
      return this.read({ ...cursor, pageSize: GLANCE }, past(slice.prefix + set));
    }
    const pastCohort = past(slice.prefix + cohortOf(last.value));
    if (!decision || (isNews && !isLane)) return this.read({ ...cursor, pageSize: GLANCE }, pastCohort);
    if (!isLane) return this.readLanes();
    return this.read({ ...cursor, pageSize: FIRST_PAGE, tried: cursor.tried + 1 }, pastCohort);
  }

  private async page({ pk, prefix }: Slice, limit: number, after?: string): Promise<Stored<QueueEntry> | undefined> {
    const { items, next } = await queueEntries.page(this.ports, pk, { prefix, after, limit });
    for (const { value } of items) this.entries.set(ticketText(value), value);
    return next ? items.at(-1) : undefined;
  }

  private async read(cursor: Omit<Cursor, "last">, after?: string): Promise<void> {
    const last = await this.page(cursor.slice, cursor.pageSize, after);
    if (last) this.cursors.push({ ...cursor, last });
  }

  private async readLanes(): Promise<void> {
    const all = lanesOf(this.group);
    for (let last = await this.page(all, FIRST_PAGE); last; ) {
      const lane = laneOf(last.value);
      const blocked = await this.firstExhausted(lane);
      const slice = lanesOf(this.group, lane.slice(0, blocked + 1));
      if (blocked === lane.length - 1) this.cursors.push({ slice, isLane: true, last, pageSize: FIRST_PAGE, tried: 0 });
      last = await this.page(all, FIRST_PAGE, past(slice.prefix));
    }
  }

  /** The first part of a lane's path that stops every lane under it, or else its last. */
  private async firstExhausted([kind, ...rest]: string[]): Promise<number> {
    if (kind === "gpu" && (await this.isExhausted())) return 0;
    for (const [index, limit] of rest.slice(0, -1).entries()) if (await this.isExhausted(limit)) return index + 1;
    return rest.length;
  }
}
