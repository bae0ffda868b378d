import { bounds } from "../bounds.ts";
import { DEFAULT_GROUP } from "../schema/group.ts";
import { type Key, type Store, type Stored, Table } from "../store/table.ts";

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

/** A ledger as it was read. `stored` is absent only for the untouched group `default`. */
export interface OpenLedger extends Ledger {
  kind: LedgerKind;
  name: string;
  capacity: number;
  stored?: Stored<Ledger>;
}

export const ledgers = new Table<Ledger>("slotsTable");

export function emptyLedger(size?: number): Ledger {
  return { size, holders: [], groups: [] };
}

export function ledgerKey(kind: LedgerKind, name: string): Key {
  return { pk: `${kind}#${name}`, sk: "ledger" };
}

/** The limit that stands for a set's `maxConcurrent`. No user's limit can have this name. */
export function setLimitName(setId: string): string {
  return `${setId}:max-concurrent`;
}

export function groupCapacity(parallel: number): number {
  return parallel === 0 ? bounds.holders : parallel;
}

function openLedger(store: Store, kind: LedgerKind, name: string, stored?: Stored<Ledger>): OpenLedger {
  const ledger = stored?.value ?? emptyLedger();
  const size = ledger.size ?? store.settings.defaultParallel;
  return { ...ledger, size, kind, name, capacity: kind === "group" ? groupCapacity(size) : size, stored };
}

export async function readLedgers(store: Store, kind: LedgerKind, names: string[]): Promise<Map<string, OpenLedger>> {
  const found = await ledgers.getMany(
    store,
    [...new Set(names)].map((name) => ledgerKey(kind, name)),
  );
  const byKey = new Map(found.map((stored) => [stored.key.pk, stored]));
  return new Map(
    names.flatMap((name) => {
      const stored = byKey.get(ledgerKey(kind, name).pk);
      const exists = stored || (kind === "group" && name === DEFAULT_GROUP);
      return exists ? [[name, openLedger(store, kind, name, stored)]] : [];
    }),
  );
}

export async function readLedger(store: Store, kind: LedgerKind, name: string): Promise<OpenLedger | undefined> {
  return (await readLedgers(store, kind, [name])).get(name);
}

/** Writes on condition that the ledger is as it was read. Undefined means that it was not. */
export async function writeLedger(
  store: Store,
  read: OpenLedger,
  change: Partial<Ledger>,
): Promise<OpenLedger | undefined> {
  const value = { ...(read.stored?.value ?? emptyLedger()), ...change };
  const stored = await ledgers.write(store, ledgerKey(read.kind, read.name), value, read.stored);
  return stored && openLedger(store, read.kind, read.name, stored);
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
