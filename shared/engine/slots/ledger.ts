import { DEFAULT_GROUP } from "../../contract/schema/group.ts";
import { type Key, type Store, type Stored, Table } from "../../ports/table.ts";
import type { Ledger, LedgerKind } from "../../rules/slots/ledger.ts";
import { emptyLedger, groupCapacity } from "../../rules/slots/ledger.ts";

/** A ledger as it was read. `stored` is absent only for the untouched group `default`. */
export interface OpenLedger extends Ledger {
  kind: LedgerKind;
  name: string;
  capacity: number;
  stored?: Stored<Ledger>;
}

export const ledgers = new Table<Ledger>("slotsTable");

export function ledgerKey(kind: LedgerKind, name: string): Key {
  return { pk: `${kind}#${name}`, sk: "ledger" };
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
