import { bounds } from "../../contract/bounds.ts";
import { CARDS } from "../../contract/protocol.ts";
import type { Settings } from "../../contract/settings.ts";
import { SECOND } from "../../contract/units.ts";
import { type Attempt, type Run, specOf, startOf } from "../runs/run.ts";
import { turnOf } from "./fair-share.ts";
import { type Holder, type Ledger, type Pool, type PoolId, poolId, ticketText, userPool } from "./ledger.ts";
import { gpusOf, type QueueEntry, slotsOf } from "./queue-entry.ts";
import { cardsOf } from "./room.ts";
import type { Occupant, Waiter } from "./snapshot.ts";
import { type CardChoice, cardWishes } from "./wishes.ts";

// Between the ledgers, which hold a ticket's shares apart, and `schedule`, which sees them together.

/** Milliseconds between SIGTERM and SIGKILL. */
export function graceOf(
  { hostProcesses, graceSeconds = bounds.batchGraceSeconds }: Settings,
  asked: number | undefined,
): number {
  return ((hostProcesses ? asked : undefined) ?? graceSeconds) * SECOND;
}

export function capsOf(group: Ledger | undefined): PoolId[] {
  return group?.caps?.map((name) => poolId("limit", name)) ?? [];
}

export function waiterOf(entry: QueueEntry, settings: Settings, caps: PoolId[], choice?: CardChoice): Waiter {
  const { id, ticket, order, preemptible } = entry;
  const group = poolId("group", entry.group);
  const units = { [group]: slotsOf(entry) };
  for (const [name, weight] of Object.entries(entry.limits)) units[poolId("limit", name)] = weight;
  const gpus = gpusOf(entry);
  for (const cap of gpus > 0 ? caps : []) units[cap] = Math.max(units[cap] ?? 0, gpus);
  const grace = graceOf(settings, entry.grace);
  const standsFor = entry.isPlaceholder ? "uncreated" : undefined;
  const duration = entry.timeout * SECOND + grace;
  return {
    id,
    ticket,
    order,
    group,
    units,
    duration,
    grace,
    preemptible,
    turn: turnOf(entry) || undefined,
    gpus,
    standsFor,
    ...(choice && cardWishes(entry, choice)),
  };
}

export function occupantsOf(pools: Iterable<Pool>): Occupant[] {
  const byTicket = new Map<string, Occupant>();
  for (const pool of pools) {
    for (const holder of pool.holders) {
      const { id, ticket, slots, weight, cards, turn, gpus, grantedAt = 0, endsBy = 0, yields, passed } = holder;
      const key = ticketText({ id, ticket });
      const occupant = byTicket.get(key) ?? { id, ticket, units: {}, slots: [], grantedAt, endsBy, yields, passed };
      byTicket.set(key, occupant);
      if (pool.kind === CARDS) occupant.cards = cards;
      else occupant.units[pool.id] = weight;
      if (pool.kind === "group") Object.assign(occupant, { group: pool.id, slots, turn, gpus });
      occupant.endsBy = Math.max(occupant.endsBy, endsBy);
      if (yields?.leavesBy !== undefined) occupant.yields = yields;
    }
  }
  return [...byTicket.values()];
}

/** The occupant's entry in one of its pools' ledgers. */
export function holderOf(occupant: Occupant, pool: PoolId): Holder {
  const { id, ticket, units, group, turn, gpus, slots, cards, grantedAt, endsBy, yields, passed } = occupant;
  const holder = { id, ticket, slots: [], weight: units[pool] ?? 0, grantedAt, endsBy, yields, passed };
  if (pool === CARDS) return { ...holder, weight: cardsOf([occupant]).length, cards };
  if (pool !== group) return holder;
  const pools = [...Object.keys(units).filter((other) => other !== group), ...(cards ? [CARDS] : [])];
  return { ...holder, slots, turn, gpus: gpus || undefined, pools: pools.length > 0 ? pools : undefined };
}

/** A job starts a moment after its grant, which is not worth a write. */
const DRIFT = 5 * SECOND;

/** A holder with its copies of a started run's facts brought up to date. */
export function refreshed(
  holder: Holder,
  run: Run,
  attempt: Attempt,
  settings: Settings,
  now: number,
  exactly: boolean,
): Holder {
  const { timeout, grace: asked } = specOf(run);
  const grace = graceOf(settings, asked);
  const endsBy = (startOf(attempt) ?? now) + timeout * SECOND + grace;
  const { yields } = holder;
  const leavesBy = attempt.verdict && (yields?.leavesBy ?? now + grace);
  const isClose = Math.abs(endsBy - (holder.endsBy ?? 0)) < DRIFT && !exactly;
  if (attempt.isVacated) return { ...holder, slots: [], weight: 0, cards: holder.cards && [], yields: undefined };
  return { ...holder, endsBy: isClose ? holder.endsBy : endsBy, yields: yields && { ...yields, leavesBy } };
}

/** The tickets that some of these ledgers list and others lack: half granted, half released, or older than a cap. */
export function halfHeld(pools: Map<PoolId, Pool>): Holder[] {
  const listed = new Map([...pools].map(([id, { holders }]) => [id, new Set(holders.map(ticketText))]));
  const groups = [...pools.values()].filter(({ kind }) => kind === "group");
  const seated = new Set(groups.flatMap(({ holders }) => holders.map(ticketText)));
  return [...pools.values()].flatMap((pool) =>
    pool.holders.filter((holder) => {
      if (pool.kind !== "group") return !seated.has(ticketText(holder));
      const expected = [
        ...(holder.pools ?? []),
        ...(holder.gpus ? capsOf(pool) : []),
        ...(holder.gpus && holder.turn ? [userPool(holder.turn)] : []),
      ];
      return expected.some((other) => listed.get(other)?.has(ticketText(holder)) === false);
    }),
  );
}
