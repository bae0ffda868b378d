import { isActive } from "../../../shared/contract/schema/status.ts";
import { SECOND } from "../../../shared/contract/units.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import type { Occupant, Snapshot, Waiter } from "../../../shared/rules/scheduling/snapshot.ts";
import { needsOf } from "../reference.ts";
import type { Scene } from "./check.ts";

/** Batch's. */
const GRACE = 30 * SECOND;

export function orderOf({ id, path, given }: Run): string {
  return [1_000_000 - (given.priority ?? 0), Number.parseInt(id, 10), ...path]
    .map((part) => String(part).padStart(7, "0"))
    .join(".");
}

/** Who holds and who waits, worked out from the runs. Only when a holder ends, and whom it passed, is from the ledgers. */
export function standingOf({ world, records }: Scene): Snapshot {
  const ledgers = [...records.ledgers];
  const waiterOf = (run: Run): Waiter => {
    const {
      group = "default",
      limits = {},
      parties,
      slots = 1,
      gpus = 0,
      nodes = 1,
      gpuMemory = 0,
      timeout = 7 * 86_400,
      preemptible,
    } = run.given;
    const jobs = parties ? Object.values(parties).reduce((sum, { replicas = 1 }) => sum + replicas, 0) : 1;
    const wanted = jobs * nodes * gpus;
    const units = { [`group#${group}`]: jobs * slots };
    for (const [name, weight] of Object.entries(limits)) units[`limit#${name}`] = weight;
    for (const name of run.setLimits) units[`limit#${name}`] = 1;
    for (const [cap, { gpusOf }] of ledgers) if (wanted > 0 && gpusOf?.includes(group)) units[cap] = wanted;
    const fitting = [...world.cards.keys()].filter((card) => (world.cards[card] ?? 0) >= gpuMemory);
    const wishesIn = wanted > 0 && fitting.length > 0 ? () => [Array<number[]>(wanted).fill(fitting)] : undefined;
    const { id, ticket } = run;
    return {
      id,
      ticket,
      order: orderOf(run),
      group: `group#${group}`,
      units,
      wishesIn,
      duration: timeout * SECOND + GRACE,
      grace: GRACE,
      preemptible,
    };
  };
  const occupantOf = (run: Run): Occupant => {
    const { units, group, order, preemptible } = waiterOf(run);
    // A cap that no longer covers its group goes on counting it.
    for (const [cap, { gpusOf, holders }] of ledgers) {
      for (const { id, weight } of gpusOf ? holders : []) if (id === run.id) units[cap] = weight;
    }
    const {
      grantedAt = 0,
      endsBy = 0,
      passed,
    } = records.ledgers.get(group)?.holders.find(({ id }) => id === run.id) ?? {};
    const cards = run.attempts.at(-1)?.jobs.map((job) => job.cards ?? []);
    return {
      id: run.id,
      ticket: run.ticket,
      units,
      slots: [],
      cards,
      grantedAt,
      endsBy,
      passed,
      yields: preemptible ? { order, grace: GRACE } : undefined,
    };
  };
  const runs = records.runs();
  return {
    now: world.clock.now(),
    capacities: new Map(ledgers.map(([name, { size = 0, paused }]) => [name, paused ? 0 : size])),
    caps: new Set(ledgers.flatMap(([name, { gpusOf }]) => (gpusOf ? [name] : []))),
    cards: [...world.cards.keys()],
    occupants: runs.filter(({ status }) => isActive(status)).map(occupantOf),
    waiters: runs.filter(({ status }) => status === "queued").map(waiterOf),
  };
}

/** The waiters that no earlier one competes with. */
export function firstInLine({ waiters }: Snapshot): Waiter[] {
  const competes = (a: Waiter, b: Waiter): boolean => needsOf(a).some((pool) => needsOf(b).includes(pool));
  return waiters.filter((waiter) => !waiters.some((other) => other.order < waiter.order && competes(waiter, other)));
}
