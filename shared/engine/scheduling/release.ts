import { CARDS } from "../../contract/protocol.ts";
import { ledgerKey } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import type { TablePorts } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Claim, Run } from "../../rules/runs/run.ts";
import { capsOf } from "../../rules/scheduling/holders.ts";
import {
  type Holder,
  holderIds,
  isQueuedWith,
  isSameTicket,
  isTicketOver,
  type Ledger,
  type PoolId,
  poolId,
  setLimitName,
  type Ticket,
  userPool,
} from "../../rules/scheduling/ledger.ts";
import type { Context } from "../context.ts";
import { advance, type Edit } from "../runs/commit.ts";
import { readRuns } from "../runs/store.ts";
import { ledgers, readLedger, updateHolders } from "./ledger.ts";

type OwnedClaim = Claim & Pick<Run, "user">;

/** The pools that a claim may have taken from, apart from its group. */
function sharedPools(ports: Ports, group: Ledger | undefined, claim: OwnedClaim, holder?: Holder): PoolId[] {
  const named = Object.keys(claim.limits).map((name) => poolId("limit", name));
  // Without its holder, nothing tells whether a grant that was half made had got as far as the GPUs.
  const unsure = holder
    ? []
    : [
        ...capsOf(group),
        ...(claim.user ? [userPool(claim.user)] : []),
        ...(ports.machine?.cards().length ? [CARDS] : []),
      ];
  return [...new Set([...named, ...(holder?.pools ?? []), ...(holder?.gpus ? capsOf(group) : []), ...unsure])];
}

/** Frees all that a ticket which is over may hold, and adds the pools that may now have room to `freed`. */
export async function release(ports: Ports, id: string, claim: OwnedClaim, freed: Set<PoolId>): Promise<void> {
  const isOver = (holder: Holder): boolean => isSameTicket(holder, { id, ticket: claim.ticket });
  const without = (holders: Holder[]): Holder[] => holders.filter((holder) => !isOver(holder));
  const group = await readLedger(ports, "group", claim.group);
  const shared = sharedPools(ports, group, claim, group?.holders.find(isOver));
  // The group last, since the audit goes by the groups' holders.
  await Promise.all(shared.map((pool) => updateHolders(ports, pool, without)));
  const own = poolId("group", claim.group);
  await updateHolders(ports, own, without, group?.stored);
  for (const pool of [own, ...shared]) freed.add(pool);
}

/** Makes sure that a half-made grant can never be finished, unless it already is. Says whether the ticket is over. */
export async function endTicket(context: Context, { id, ticket }: Ticket, toDispatch: Set<PoolId>): Promise<boolean> {
  const edit: Edit<Run> = (draft) => {
    if (isQueuedWith(draft, ticket)) draft.ticket++;
  };
  return isTicketOver(await advance(context, id, edit, toDispatch), ticket);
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
