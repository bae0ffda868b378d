// The scheduling rules again, written to be read and not to be quick: it tries every choice of cards and every second.

const CARDS = "cards";
const poolsOf = (waiter) => [...Object.keys(waiter.units), ...(waiter.wishesIn ? [CARDS] : [])];
const priorityOf = (order) => -Number.parseInt(order, 10);

export const givesWay = ({ yields }, waiter) =>
  yields && yields.order > waiter.order && (yields.fillsGap || priorityOf(yields.order) < priorityOf(waiter.order));

function* cardChoices(wishes, free) {
  if (wishes.length === 0) return yield [];
  for (const card of wishes[0].filter((each) => free.includes(each))) {
    const rest = free.filter((other) => other !== card);
    for (const others of cardChoices(wishes.slice(1), rest)) yield [card, ...others];
  }
}

function choicesFor(snapshot, running, waiter) {
  const free = snapshot.cards.filter((card) => !running.some(({ cards }) => cards?.flat().includes(card)));
  return [...cardChoices(waiter.wishesIn?.([]).flat() ?? [], free)];
}

export function lacking(snapshot, running, waiter, pools = poolsOf(waiter)) {
  const used = (pool) => running.reduce((sum, { units }) => sum + (units[pool] ?? 0), 0);
  return pools.filter((pool) =>
    pool === CARDS
      ? choicesFor(snapshot, running, waiter).length === 0
      : used(pool) + waiter.units[pool] > snapshot.capacities.get(pool),
  );
}

function fitsAt(snapshot, running, { waiter, at, pools }) {
  const still = running.filter((run) => run.endsBy > at && !givesWay(run, waiter));
  return lacking(snapshot, still, waiter, pools).length === 0;
}

function earliest(snapshot, running, waiter, pools) {
  for (let at = snapshot.now; at < snapshot.now + 100; at++)
    if (fitsAt(snapshot, running, { waiter, at, pools })) return at;
  return undefined;
}

function reservationFor(snapshot, running, waiter, short) {
  const at = earliest(snapshot, running, waiter, poolsOf(waiter));
  if (at === undefined) return undefined;
  const isGpus = (pool) => pool === CARDS || snapshot.caps.has(pool);
  if (short.some(isGpus) && earliest(snapshot, running, waiter, short.filter(isGpus)) === at)
    return { waiter, at, pools: poolsOf(waiter), short };
  const limits = short.filter((pool) => pool.startsWith("limit#") && !isGpus(pool));
  const pools = limits.length > 0 ? limits : [waiter.group];
  return { waiter, at: earliest(snapshot, running, waiter, pools), pools, short };
}

/** For a snapshot in which nobody can be preempted: the cards of each run that starts, and the time of each reservation. */
export function referenceSchedule(snapshot) {
  const running = [...snapshot.occupants];
  const reservations: any[] = [];
  return snapshot.waiters
    .toSorted((a, b) => (a.order < b.order ? -1 : 1))
    .map((waiter) => {
      const { id, units, order } = waiter;
      const short = lacking(snapshot, running, waiter);
      if (short.length > 0) {
        const wanted = reservationFor(snapshot, running, waiter, short);
        const isLed = (pool) => reservations.some((other) => other.short.includes(pool) && other.pools.includes(pool));
        if (!wanted?.pools.some((pool) => short.includes(pool) && !isLed(pool))) return { id };
        reservations.push(wanted);
        return { id, reservedAt: wanted.at };
      }
      const asRun = (cards) => ({ units, cards: [cards], endsBy: snapshot.now + waiter.duration });
      const choices = choicesFor(snapshot, running, waiter);
      const harmless = choices.find((cards) =>
        reservations.every((each) => fitsAt(snapshot, [...running, asRun(cards)], each)),
      );
      const cards = harmless ?? (waiter.preemptible ? choices[0] : undefined);
      if (!cards) return { id };
      running.push({ ...asRun(cards), yields: waiter.preemptible && { order, fillsGap: !harmless } });
      return { id, cards: cards.toSorted() };
    });
}
