import { DEFAULT_GROUP } from "../../contract/schema/group.ts";
import { ledgerKey } from "../../ports/keys.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import { emptyLedger, groupCapacity, type Ledger, type LedgerKind } from "../../rules/slots/ledger.ts";

/** A ledger as it was read. `stored` is absent only for the untouched group `default`. */
export interface OpenLedger extends Ledger {
  kind: LedgerKind;
  name: string;
  capacity: number;
  stored?: Stored<Ledger>;
}

export const ledgers = new Table<Ledger>("slotsTable");

function openLedger(ports: TablePorts, kind: LedgerKind, name: string, stored?: Stored<Ledger>): OpenLedger {
  const ledger = stored?.value ?? emptyLedger();
  const size = ledger.size ?? ports.settings.defaultParallel;
  return { ...ledger, size, kind, name, capacity: kind === "group" ? groupCapacity(size) : size, stored };
}

export async function readLedgers(
  ports: TablePorts,
  kind: LedgerKind,
  names: string[],
): Promise<Map<string, OpenLedger>> {
  const found = await ledgers.getMany(
    ports,
    [...new Set(names)].map((name) => ledgerKey(kind, name)),
  );
  const byKey = new Map(found.map((stored) => [stored.key.pk, stored]));
  return new Map(
    names.flatMap((name) => {
      const stored = byKey.get(ledgerKey(kind, name).pk);
      const exists = stored || (kind === "group" && name === DEFAULT_GROUP);
      return exists ? [[name, openLedger(ports, kind, name, stored)]] : [];
    }),
  );
}

export async function readLedger(ports: TablePorts, kind: LedgerKind, name: string): Promise<OpenLedger | undefined> {
  return (await readLedgers(ports, kind, [name])).get(name);
}

/** Writes on condition that the ledger is as it was read. Undefined means that it was not. */
export async function writeLedger(
  ports: TablePorts,
  read: OpenLedger,
  change: Partial<Ledger>,
): Promise<OpenLedger | undefined> {
  const value = { ...(read.stored?.value ?? emptyLedger()), ...change };
  const stored = await ledgers.write(ports, ledgerKey(read.kind, read.name), value, read.stored);
  return stored && openLedger(ports, read.kind, read.name, stored);
}
