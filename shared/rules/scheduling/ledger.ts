import { bounds } from "../../contract/bounds.ts";
import { CARDS } from "../../contract/protocol.ts";
import { isActive } from "../../contract/schema/status.ts";
import type { Run } from "../runs/run.ts";

/** What it takes to stop a preemptible run. */
export interface Yielding {
  /** Its place in the queue, which it keeps. */
  order: string;
  /** Milliseconds. */
  grace: number;

  /** It is being stopped, and will have gone by then. */
  leavesBy?: number;
}

/** One ticket's share of a pool. All but the share itself is copied from the run, and format 1 stored none of that. */
export interface Holder {
  id: string;
  ticket: number;
  /** In a group's ledger, the slot ids; in any other, none. */
  slots: number[];
  weight: number;
  /** In the ledger of the cards, those of each job. */
  cards?: number[][];
  /** In a group's ledger: its owner if a named one, its GPUs, and the other pools that it holds. */
  turn?: string;
  gpus?: number;
  pools?: PoolId[];
  grantedAt?: number;
  /** When its timeout and grace will have run out. */
  endsBy?: number;
  yields?: Yielding;
  /** The runs whose reservations it went ahead of. */
  passed?: string[];
}

/** The one item that says who holds a pool: a group's slots, a limit's units or a machine's cards. */
export interface Ledger {
  /** As the user gave it. The group `default` has none until then, and follows the settings. */
  size?: number;
  paused?: boolean;
  holders: Holder[];
  /** For a pool that groups share: those whose runs have asked for it. */
  groups: string[];
  /** For a GPU cap, the groups that it covers. */
  gpusOf?: string[];
  /** For a group, a copy of the names of the caps that cover it. */
  caps?: string[];
  /** For a group: runs that need no slot have been queued in it, so that it is never quite full. */
  hasRunsAtPeers?: boolean;
  /** For a group: the peers that its runs move to, after so many seconds. */
  overflow?: string[];
  overflowAfter?: number;
}

export type LedgerKind = "group" | "limit" | "user" | typeof CARDS;

/** `group#NAME`, `limit#NAME`, `user#NAME` for a user's `maxGpus`, or `CARDS`. */
export type PoolId = string;

export function poolId(kind: LedgerKind, name: string): PoolId {
  return kind === CARDS ? CARDS : `${kind}#${name}`;
}

/** A user's name is the same in any letter case. */
export function userPool(user: string): PoolId {
  return poolId("user", user.toLowerCase());
}

export function poolOf(id: PoolId): { kind: LedgerKind; name: string } {
  const [kind, name = ""] = id.split("#");
  return { kind: kind as LedgerKind, name };
}

/** A ledger with what follows from the settings. */
export interface Pool extends Ledger {
  id: PoolId;
  kind: LedgerKind;
  name: string;
  capacity: number;
}

export function emptyLedger(size?: number): Ledger {
  return { size, holders: [], groups: [] };
}

/** The limit that stands for a set's `maxConcurrent`. No user's limit can have this name. */
export function setLimitName(setId: string): string {
  return `${setId}:max-concurrent`;
}

/** The sweep or pipeline whose `maxConcurrent` this pool is, if it is one. */
export function setBehind(pool: PoolId): string | undefined {
  return /^limit#(.+):max-concurrent$/.exec(pool)?.[1];
}

export function groupCapacity(parallel: number): number {
  return parallel === 0 ? bounds.holders : parallel;
}

export type Ticket = Pick<Holder, "id" | "ticket">;

export function ticketText({ id, ticket }: Ticket): string {
  return `${id}#${ticket}`;
}

export function isSameTicket(a: Ticket, b: Ticket): boolean {
  return a.id === b.id && a.ticket === b.ticket;
}

export function usedOf(ledger: Pick<Ledger, "holders">): number {
  return ledger.holders.reduce((sum, holder) => sum + holder.weight, 0);
}

export function holderIds(all: Iterable<Ledger>): string[] {
  return [...all].flatMap(({ holders }) => holders.map(({ id }) => id));
}

/**
 * The only licence to remove a holder. A ticket that is over can never be granted again, since a run that returns to
 * the queue takes a new one. That a run is no longer queued is not enough: it may have just been granted.
 */
export function isTicketOver(run: Run | undefined, ticket: number): boolean {
  if (!run || run.ticket > ticket) return true;
  return run.status !== "queued" && !isActive(run.status);
}

export function isQueuedWith(run: Run, ticket: number): boolean {
  return run.status === "queued" && run.ticket === ticket;
}
