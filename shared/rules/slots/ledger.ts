import { bounds } from "../../contract/bounds.ts";
import { isActive } from "../../contract/schema/status.ts";
import type { Run } from "../runs/run.ts";

export interface Holder {
  id: string;
  ticket: number;
  /** In a group's ledger, the slot ids; in a limit's, none. */
  slots: number[];
  weight: number;
}

/** The one item that says who holds a group's slots or a limit's units. */
export interface Ledger {
  /** As the user gave it. The group `default` has none until then, and follows the settings. */
  size?: number;
  paused?: boolean;
  holders: Holder[];
  /** For a limit: the groups to dispatch when it is freed. */
  groups: string[];
}

export type LedgerKind = "group" | "limit";

export function emptyLedger(size?: number): Ledger {
  return { size, holders: [], groups: [] };
}

/** The limit that stands for a set's `maxConcurrent`. No user's limit can have this name. */
export function setLimitName(setId: string): string {
  return `${setId}:max-concurrent`;
}

export function groupCapacity(parallel: number): number {
  return parallel === 0 ? bounds.holders : parallel;
}

export type Ticket = Pick<Holder, "id" | "ticket">;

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
