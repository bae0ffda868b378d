import { bounds } from "../../contract/bounds.ts";
import { CARDS } from "../../contract/protocol.ts";
import { SECOND } from "../../contract/units.ts";
import { isSameTicket, type Pool, type PoolId, poolOf, setBehind, usedOf } from "./ledger.ts";
import { HIGHEST_PRIORITY, priorityIn, withPriority } from "./queue-entry.ts";
import { poolsOf } from "./room.ts";
import { schedule } from "./schedule.ts";
import type { Decision, Snapshot, Waiter } from "./snapshot.ts";

/** A command that would start a waiting run now, or failing that one that moves it up. `first` is the best order ahead of it in its group. */
export function adviceFor(
  snapshot: Snapshot,
  { waiter, short, behind }: Decision & { kind: "wait" },
  pools: Map<PoolId, Pool>,
  {
    first,
    isBeyondSearch,
    maxPriority = HIGHEST_PRIORITY,
  }: { first?: string; isBeyondSearch: boolean; maxPriority?: number },
): string | undefined {
  const outcomeWith = (change: Partial<Waiter>, capacities = snapshot.capacities): Decision["kind"] | undefined => {
    const waiters = snapshot.waiters.map((other) => (isSameTicket(other, waiter) ? { ...other, ...change } : other));
    return schedule({ ...snapshot, capacities, waiters }).decisions.find((each) => isSameTicket(each.waiter, waiter))
      ?.kind;
  };
  const edit = (flag: string): string => `\`slotwise edit ${waiter.id} ${flag}\``;

  const pool = short.length === 1 ? pools.get(short[0] ?? "") : undefined;
  // Runs that are ahead of it, and have not all been read, could take the room first.
  if (pool && pool.kind !== CARDS && !setBehind(pool.id) && first === undefined) {
    const size = usedOf(pool) + (waiter.units[pool.id] ?? 0);
    const command = {
      group: `group set ${pool.name} --parallel ${size}`,
      limit: `limit set ${pool.name} ${size}`,
      user: `user set ${pool.name} --max-gpus ${size}`,
    }[pool.kind];
    const isAllowed = pool.kind !== "group" || size <= bounds.holders;
    if (isAllowed && outcomeWith({}, new Map(snapshot.capacities).set(pool.id, size)) === "start")
      return `\`slotwise ${command}\` starts it now`;
  }
  if (behind && !behind.standsFor && !isBeyondSearch) {
    const kept = schedule(snapshot).decisions.find((each) => isSameTicket(each.waiter, behind));
    const gap = (kept?.kind === "wait" ? (kept.reservation?.at ?? 0) : 0) - snapshot.now - waiter.grace;
    // The gap shrinks while the advice is being read.
    const timeout = Math.floor((0.9 * gap) / SECOND);
    if (
      timeout >= 1 &&
      timeout * SECOND < waiter.duration - waiter.grace &&
      outcomeWith({ duration: timeout * SECOND + waiter.grace }) === "start"
    ) {
      return `if it needs no longer, ${edit(`--timeout ${timeout < 600 ? `${timeout}s` : `${Math.floor(timeout / 60)}m`}`)} starts it now`;
    }
    if (outcomeWith({ preemptible: true }) === "start") return `${edit("--preemptible")} starts it now`;
  }

  const own = poolsOf(waiter);
  const { decisions } = schedule(snapshot);
  const isCapped = (each: Decision): boolean =>
    each.kind === "wait" && each.waiter.turn !== waiter.turn && each.short.some((id) => poolOf(id).kind === "user");
  const rivals = decisions
    .slice(
      0,
      decisions.findIndex((each) => isSameTicket(each.waiter, waiter)),
    )
    .filter((each) => each.waiter.barredBy === undefined && !isCapped(each))
    .map((each) => each.waiter)
    .filter((other) => poolsOf(other).some((each) => own.includes(each)));
  const orders = [...rivals.map(({ order }) => order), ...(first === undefined ? [] : [first])];
  const priority = Math.max(...orders.map(priorityIn)) + 1;
  if (orders.length === 0 || priority > maxPriority) return undefined;
  const outcome = outcomeWith({ order: withPriority(waiter.order, priority) });
  return `${edit(`--priority ${priority}`)} ${outcome === "start" ? "starts it now" : "puts it first"}`;
}
