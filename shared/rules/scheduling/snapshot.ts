import type { PoolId, Ticket, Yielding } from "./ledger.ts";

// What `schedule` is given, and what it answers.

/** For each GPU that is wanted, the cards that would do, the best first. */
export type Wishes = number[][];

/** A queued run. */
export interface Waiter extends Ticket {
  order: string;
  group: PoolId;
  /** What it takes from its group and from each limit and cap. */
  units: Record<PoolId, number>;
  /** Each job's wishes in these slots. Absent if it needs no card. */
  wishesIn?(slots: number[]): Wishes[];
  /** Whether the slot decides the card, as with a `CUDA_VISIBLE_DEVICES` for each slot. */
  isPinnedBySlot?: boolean;
  /** Milliseconds: its timeout and grace, and the grace alone. */
  duration: number;
  grace: number;
  preemptible?: boolean;
  /** Its owner, unless it is in the common turn. */
  turn?: string;
  gpus?: number;
  /** The budget that is spent. Such a run neither starts nor has room kept for it. */
  barredBy?: string;
  /** In place of its turn's: where it stands for several users, or runs have been stopped for it. */
  score?: number;
  /**
   * It is no run. `unread` stands for a part of the queue that has not been read, with the least that a run there can
   * need. `uncreated` stands for the members that a sweep has yet to create.
   */
  standsFor?: "unread" | "uncreated";
}

/** All that one ticket holds, in all pools. */
export interface Occupant extends Ticket {
  units: Record<PoolId, number>;
  group?: PoolId;
  turn?: string;
  gpus?: number;
  slots: number[];
  /** By job. */
  cards?: number[][];
  grantedAt: number;
  endsBy: number;
  yields?: Yielding;
  passed?: string[];
}

/** What fair share goes by. A turn that is not listed has used nothing, and has a share of 1. */
export interface Standings {
  /** Recent GPU seconds. */
  used: Map<string, number>;
  shares: Map<string, number>;
  /** How long a job that holds GPUs is expected to go on. Without it, one user would take all that comes free at once. */
  usualSeconds: number;
}

export interface Snapshot {
  now: number;
  /** Of groups, limits and caps. A paused group's is 0. */
  capacities: Map<PoolId, number>;
  caps: Set<PoolId>;
  /** Those that may be granted. */
  cards: number[];
  occupants: Occupant[];
  waiters: Waiter[];
  /** Absent without fair share. */
  standings?: Standings;
}

export interface Seat {
  slots: number[];
  /** By job. */
  cards?: number[][];
}

/** Room that later runs must leave for a waiter, from `at` on. */
export interface Reservation {
  waiter: Waiter;
  at: number;
  pools: PoolId[];
  /** Whether it keeps all that the waiter needs, and will go on doing so whoever ends early. */
  isFirm?: boolean;
}

export type Decision = { waiter: Waiter } & (
  | { kind: "start"; occupant: Occupant }
  /** It starts once these have stopped. There may be none, if those of an earlier waiter leave enough. */
  | { kind: "preempt"; victims: Occupant[]; seat: Seat; startsBy: number }
  | {
      kind: "wait";
      /** The pools that lack room for it now. */
      short: PoolId[];
      /** Where it would fit now: the waiter whose room it would take. */
      behind?: Waiter;
      reservation?: Reservation & { cards: number[] };
      startsBy?: number;
    }
);

export interface Decisions {
  /** In order. */
  decisions: Decision[];
  /** They end here, because what lies in this unread part of the queue could change the rest. */
  unread?: Waiter;
}
