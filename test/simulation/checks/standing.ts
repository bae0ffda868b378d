import { isActive } from "../../../shared/contract/schema/status.ts";
import { SECOND } from "../../../shared/contract/units.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { isSameTicket, ticketText } from "../../../shared/rules/scheduling/ledger.ts";
import type { Occupant, Snapshot, Waiter } from "../../../shared/rules/scheduling/snapshot.ts";
import { inOrder, levelOf, needsOf, type Places } from "../reference.ts";
import { turnOf } from "../team.ts";
import type { Scene } from "./check.ts";
import { gpusOf, takesTurns, workersOf } from "./line.ts";

/** Batch's. */
const GRACE = 30 * SECOND;

/** A place before that of any turn. */
export const PROMISED = -1;

export function orderOf({ id, path, given }: Run): string {
  return [1_000_000 - (given.priority ?? 0), Number.parseInt(id, 10), ...path]
    .map((part) => String(part).padStart(7, "0"))
    .join(".");
}

/** Who holds and who waits, worked out from the runs. Only when a holder ends, and whom it passed, is from the ledgers. */
export function standingOf({ world, records }: Scene): Snapshot {
  const ledgers = [...records.ledgers];
  const policy = records.policies.current;
  const userCaps = new Map<string, number>(
    Object.entries(policy.users).flatMap(([user, { maxGpus }]) =>
      maxGpus === undefined ? [] : [[`user#${user}`, maxGpus]],
    ),
  );
  const waiterOf = (run: Run): Waiter => {
    const { group = "default", limits = {}, slots = 1, gpuMemory = 0, timeout = 7 * 86_400, preemptible } = run.given;
    const wanted = gpusOf(run);
    const turn = turnOf(world.team, run.user);
    const units = { [`group#${group}`]: workersOf(run) * slots };
    if (wanted > 0 && userCaps.has(`user#${turn}`)) units[`user#${turn}`] = wanted;
    for (const [name, weight] of Object.entries(limits)) units[`limit#${name}`] = weight;
    for (const name of run.setLimits) units[`limit#${name}`] = 1;
    for (const [cap, ledger] of ledgers) if (wanted > 0 && ledger.gpusOf?.includes(group)) units[cap] = wanted;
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
      turn,
      score: takesTurns(policy) && records.promised.has(ticketText(run)) ? PROMISED : undefined,
    };
  };
  const occupantOf = (run: Run): Occupant => {
    const { units, group, order, preemptible, turn } = waiterOf(run);
    // A cap that no longer covers its group goes on counting it.
    for (const [cap, { gpusOf, holders }] of ledgers) {
      for (const { id, weight } of gpusOf ? holders : []) if (id === run.id) units[cap] = weight;
    }
    const { grantedAt = 0, passed } = records.ledgers.get(group)?.holders.find(({ id }) => id === run.id) ?? {};
    // A cap that was set after the start has a copy of its own, and the latest one counts.
    const copies = ledgers.flatMap(([, { holders }]) => holders.filter((holder) => isSameTicket(holder, run)));
    const endsBy = Math.max(0, ...copies.map((holder) => holder.endsBy ?? 0));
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
      turn,
      yields: preemptible ? { order, grace: GRACE } : undefined,
    };
  };
  const runs = records.runs();
  return {
    now: world.clock.now(),
    capacities: new Map([
      ...ledgers.map(([name, { size = 0, paused }]) => [name, paused ? 0 : size] as const),
      ...userCaps,
    ]),
    // A user's cap is gathered first, as a limit is, so that no card idles for a run that it holds back.
    caps: new Set(ledgers.flatMap(([name, { gpusOf }]) => (gpusOf ? [name] : []))),
    cards: [...world.cards.keys()],
    occupants: runs.filter(({ status }) => isActive(status)).map(occupantOf),
    waiters: runs.filter(({ status }) => status === "queued").map(waiterOf),
    // No promise depends on the scores.
    standings: takesTurns(policy) ? { used: new Map(), shares: new Map(), usualSeconds: 1 } : undefined,
  };
}

function competes(a: Waiter, b: Waiter): boolean {
  return needsOf(a).some((pool) => needsOf(b).includes(pool));
}

/** The waiters that no earlier one competes with. */
export function firstInLine({ waiters }: Snapshot, places?: Places): Waiter[] {
  return inOrder(waiters, places).filter(
    (waiter, at, all) => !all.slice(0, at).some((other) => competes(waiter, other)),
  );
}

/** Whether fair share may put the one before the other, whichever is older. */
export function areRivals(a: Pick<Waiter, "order" | "turn">, b: Waiter): boolean {
  return a.turn !== b.turn && levelOf(a) === levelOf(b);
}

/** Whether it is first in line only by the scores. */
export function hasRivals({ standings, waiters }: Snapshot, waiter: Waiter): boolean {
  return standings !== undefined && waiters.some((other) => areRivals(other, waiter) && competes(waiter, other));
}

/** Every way to rank the turns that wait, ties included. */
export function rankings({ standings, waiters }: Snapshot): Places[] {
  const turns = standings ? [...new Set(waiters.map(({ turn }) => turn))] : [];
  const { length } = turns;
  return Array.from({ length: length ** length }, (_, code) =>
    turns.map((_, at) => Math.floor(code / length ** at) % length),
  )
    .filter((places) => places.every((place) => place === 0 || places.includes(place - 1)))
    .map((places) => new Map(turns.map((turn, at) => [turn, places[at] ?? 0])));
}
