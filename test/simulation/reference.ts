import type { Occupant, Reservation, Snapshot, Waiter } from "../../shared/rules/scheduling/snapshot.ts";

// The scheduling rules again, written to be read and not to be quick: it tries every choice of cards and every instant.

type Running = Pick<Occupant, "units" | "cards" | "endsBy" | "yields" | "passed" | "turn">;

const CARDS = "cards";

export function needsOf(waiter: Waiter): string[] {
  return [...Object.keys(waiter.units), ...(waiter.wishesIn ? [CARDS] : [])];
}

export function givesWay({ yields, passed, turn }: Running, waiter: Waiter): boolean {
  if (!yields || levelOf(yields) < levelOf(waiter)) return false;
  if (levelOf(yields) > levelOf(waiter)) return true;
  return passed?.includes(waiter.id) === true && (yields.order > waiter.order || turn !== waiter.turn);
}

/** Its priority, with the highest as the lowest number. */
export function levelOf({ order }: { order: string }): number {
  return Number.parseInt(order, 10);
}

/** The place of each turn under fair share. Turns that have the same, or none, go by age. */
export type Places = Map<string | undefined, number>;

export function inOrder(waiters: Waiter[], places: Places = new Map()): Waiter[] {
  const placeOf = ({ turn, score }: Waiter): number => score ?? places.get(turn) ?? 0;
  return waiters.toSorted((a, b) => levelOf(a) - levelOf(b) || placeOf(a) - placeOf(b) || (a.order < b.order ? -1 : 1));
}

function* cardChoices([wish, ...wishes]: number[][], free: number[]): Generator<number[]> {
  if (!wish) return yield [];
  for (const card of wish.filter((each) => free.includes(each))) {
    const rest = free.filter((other) => other !== card);
    for (const others of cardChoices(wishes, rest)) yield [card, ...others];
  }
}

function choicesFor(snapshot: Snapshot, running: Running[], waiter: Waiter): number[][] {
  const free = snapshot.cards.filter((card) => !running.some(({ cards }) => cards?.flat().includes(card)));
  return [...cardChoices(waiter.wishesIn?.([]).flat() ?? [], free)];
}

export function lacking(snapshot: Snapshot, running: Running[], waiter: Waiter, pools = needsOf(waiter)): string[] {
  const used = (pool: string) => running.reduce((sum, { units }) => sum + (units[pool] ?? 0), waiter.units[pool] ?? 0);
  return pools.filter((pool) =>
    pool === CARDS
      ? choicesFor(snapshot, running, waiter).length === 0
      : used(pool) > (snapshot.capacities.get(pool) ?? 0),
  );
}

function fitsAt(snapshot: Snapshot, running: Running[], { waiter, at, pools }: Reservation): boolean {
  const still = running.filter((run) => run.endsBy > at && !givesWay(run, waiter));
  return lacking(snapshot, still, waiter, pools).length === 0;
}

export function earliest(snapshot: Snapshot, running: Running[], waiter: Waiter, pools = needsOf(waiter)): number {
  const instants = [snapshot.now, ...running.map(({ endsBy }) => Math.max(endsBy, snapshot.now))];
  return Math.min(...instants.filter((at) => fitsAt(snapshot, running, { waiter, at, pools })));
}

function poolsToKeep(snapshot: Snapshot, running: Running[], waiter: Waiter, short: string[]): string[] {
  const all = needsOf(waiter);
  const at = earliest(snapshot, running, waiter);
  if (at === Infinity) return [];
  const isGpus = (pool: string) => pool === CARDS || snapshot.caps.has(pool);
  const earlier = running.filter(({ passed }) => !passed?.includes(waiter.id));
  if (all.some(isGpus) && lacking(snapshot, earlier, waiter).every(isGpus)) return all;
  if (short.some(isGpus) && earliest(snapshot, running, waiter, all.filter(isGpus)) === at) return all;
  const limits = all.filter((pool) => pool !== waiter.group && !isGpus(pool));
  return lacking(snapshot, earlier, waiter, limits).length > 0 ? limits : [waiter.group, ...limits];
}

/** With nobody stopped: the cards of each run that starts, and the time of each reservation, in order. */
export function referenceSchedule(
  snapshot: Snapshot,
  places?: Places,
): { id: string; cards?: number[]; reservedAt?: number }[] {
  const running: Running[] = [...snapshot.occupants];
  const reservations: Reservation[] = [];
  const led = new Set<string>();
  return inOrder(snapshot.waiters, places).map((waiter) => {
    const { id, units, order, grace, turn } = waiter;
    const short = lacking(snapshot, running, waiter);
    if (short.length > 0) {
      const pools = poolsToKeep(snapshot, running, waiter, short);
      const leads = short.filter((pool) => pools.includes(pool) && !led.has(pool));
      if (leads.length === 0) return { id };
      const at = earliest(snapshot, running, waiter, pools);
      reservations.push({ waiter, at, pools });
      for (const pool of leads) led.add(pool);
      return { id, reservedAt: at };
    }
    const asRun = (cards: number[]): Running => ({ units, cards: [cards], endsBy: snapshot.now + waiter.duration });
    const choices = choicesFor(snapshot, running, waiter);
    const crossed = reservations.filter(({ pools }) => needsOf(waiter).some((pool) => pools.includes(pool)));
    const harmless = choices.find((cards) =>
      crossed.every((each) => fitsAt(snapshot, [...running, asRun(cards)], each)),
    );
    const cards = harmless ?? (waiter.preemptible ? choices[0] : undefined);
    if (!cards) return { id };
    const yields = waiter.preemptible ? { order, grace } : undefined;
    running.push({ ...asRun(cards), yields, turn, passed: crossed.map((each) => each.waiter.id) });
    return { id, cards: cards.toSorted() };
  });
}
