import { CARDS } from "../../contract/protocol.ts";
import { DEFAULT_GROUP } from "../../contract/schema/group.ts";
import { ledgerKey } from "../../ports/keys.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import {
  emptyLedger,
  groupCapacity,
  type Holder,
  type Ledger,
  type LedgerKind,
  type Pool,
  type PoolId,
  poolId,
  poolOf,
} from "../../rules/scheduling/ledger.ts";

/** A ledger as it was read. `stored` is absent for the group `default` and the cards, until they are first written. */
export interface OpenLedger extends Pool {
  stored?: Stored<Ledger>;
}

export const ledgers = new Table<Ledger>("slotsTable");

function openLedger(ports: TablePorts, id: PoolId, stored?: Stored<Ledger>): OpenLedger {
  const { kind, name } = poolOf(id);
  const ledger = stored?.value ?? emptyLedger();
  const size = ledger.size ?? ports.settings.defaultParallel;
  return { ...ledger, size, id, kind, name, capacity: kind === "group" ? groupCapacity(size) : size, stored };
}

/** Those that exist, by id. */
export async function readPools(ports: TablePorts, ids: PoolId[]): Promise<Map<PoolId, OpenLedger>> {
  const keys = [...new Set(ids)].map(poolOf).map(({ kind, name }) => ledgerKey(kind, name));
  const found = new Map((await ledgers.getMany(ports, keys)).map((stored) => [stored.key.pk, stored]));
  const existing = ids.filter((id) => found.has(id) || id === CARDS || id === poolId("group", DEFAULT_GROUP));
  return new Map(existing.map((id) => [id, openLedger(ports, id, found.get(id))]));
}

/** Those that exist, by name. */
export async function readLedgers(
  ports: TablePorts,
  kind: LedgerKind,
  names: string[],
): Promise<Map<string, OpenLedger>> {
  const pools = await readPools(
    ports,
    names.map((name) => poolId(kind, name)),
  );
  return new Map([...pools.values()].map((pool) => [pool.name, pool]));
}

export async function readLedger(ports: TablePorts, kind: LedgerKind, name: string): Promise<OpenLedger | undefined> {
  return (await readLedgers(ports, kind, [name])).get(name);
}

/** Writes on condition that the ledger is as it was read, and says whether it was. */
export async function writeLedger(ports: TablePorts, read: OpenLedger, change: Partial<Ledger>): Promise<boolean> {
  const value = { ...(read.stored?.value ?? emptyLedger()), ...change };
  return (await ledgers.write(ports, ledgerKey(read.kind, read.name), value, read.stored)) !== undefined;
}

/** Changes a stored ledger's holders, whoever else writes to it meanwhile. Says whether there was anything to change. */
export async function updateHolders(
  ports: TablePorts,
  pool: PoolId,
  change: (holders: Holder[]) => Holder[],
  known?: Stored<Ledger>,
): Promise<boolean> {
  const { kind, name } = poolOf(pool);
  const { before, after } = await ledgers.update(
    ports,
    ledgerKey(kind, name),
    (ledger) => {
      const holders = change(ledger?.holders ?? []);
      return ledger && JSON.stringify(holders) !== JSON.stringify(ledger.holders) ? { ...ledger, holders } : undefined;
    },
    known,
  );
  return before !== after;
}
