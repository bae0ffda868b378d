import { ledgerKey } from "../../ports/keys.ts";
import type { TablePorts } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Claim } from "../../rules/runs/run.ts";
import {
  holderIds,
  isSameTicket,
  isTicketOver,
  type LedgerKind,
  setLimitName,
  type Ticket,
} from "../../rules/slots/ledger.ts";
import { readRuns } from "../runs/store.ts";
import { ledgers } from "./ledger.ts";

/** Removes holders whose tickets are over from one ledger, and gives the groups that may now have room. */
export async function removeHolders(
  ports: TablePorts,
  kind: LedgerKind,
  name: string,
  over: Ticket[],
): Promise<string[]> {
  const { after } = await ledgers.update(ports, ledgerKey(kind, name), (ledger) => {
    const holders = ledger?.holders.filter((holder) => !over.some((ticket) => isSameTicket(holder, ticket))) ?? [];
    return ledger && holders.length < ledger.holders.length ? { ...ledger, holders } : undefined;
  });
  return kind === "group" ? [name] : (after?.value.groups ?? []);
}

/** Frees all that a ticket which is over may hold. */
export async function release(ports: TablePorts, id: string, { ticket, group, limits }: Claim): Promise<string[]> {
  // Limits first: a dispatcher that saw a free slot and a full limit would give the slot to a later run.
  const freed = await Promise.all(
    Object.keys(limits).map((name) => removeHolders(ports, "limit", name, [{ id, ticket }])),
  );
  return [...(await removeHolders(ports, "group", group, [{ id, ticket }])), ...freed.flat()];
}

/** Nobody audits the `maxConcurrent` of a set that has ended, so this removes what half-made grants left in it. */
export async function clearSetLimit(ports: TablePorts, set: Entry): Promise<void> {
  if (set.kind === "run" || set.maxConcurrent === undefined) return;
  // It writes even if there is no holder, which stops a dispatcher that is about to add one.
  await ledgers.update(ports, ledgerKey("limit", setLimitName(set.id)), async (ledger) => {
    if (!ledger) return undefined;
    const runs = await readRuns(ports, holderIds([ledger]));
    return { ...ledger, holders: ledger.holders.filter(({ id, ticket }) => !isTicketOver(runs.get(id), ticket)) };
  });
}
