import { CARDS } from "../../contract/protocol.ts";
import { countGrant, inTurn } from "./fair-share.ts";
import { isSameTicket, type PoolId, type Ticket, ticketText } from "./ledger.ts";
import { priorityIn } from "./queue-entry.ts";
import { inTheWay, isKept, reserve } from "./reservation.ts";
import { cardsOf, findSeat, holds, occupantOf, poolsOf, shortOf, wishesOf } from "./room.ts";
import type { Decision, Decisions, Occupant, Reservation, Seat, Snapshot, Standings, Waiter } from "./snapshot.ts";
import { chooseVictims, yieldsTo } from "./victims.ts";

/**
 * What starts, what is stopped and what waits. Runs are taken by priority, fair share and then age, across groups.
 *
 * - A run starts if it fits and delays no reservation: it ends first, uses what is not needed, or is preemptible.
 * - Otherwise it stops preemptible runs, if that lets it start. The room that they leave is kept for it.
 * - Otherwise, if it is the first to be short of some pool, it gets a reservation (EASY backfilling).
 */
export function schedule(snapshot: Snapshot): Decisions {
  const pass = new Pass(snapshot);
  const decisions: Decision[] = [];
  for (const waiter of inTurn(snapshot.waiters, pass.standings)) {
    const decision = pass.decide(waiter);
    if (waiter.standsFor !== "unread") decisions.push(pass.take(decision));
    else if (decision.kind !== "wait" || decision.reservation) return { decisions, unread: waiter };
  }
  return { decisions };
}

/** Whether more can start once these starts are made: a gap's filler can pass a reservation from one waiter to another. */
export function opensGap(snapshot: Snapshot, decisions: Decision[]): boolean {
  const started = decisions.flatMap((each) => (each.kind === "start" ? [each.occupant] : []));
  if (started.length === 0 || !decisions.some((each) => each.kind === "wait" && each.behind)) return false;
  const tickets = new Set(started.map(ticketText));
  const isOther = (each: Ticket): boolean => !tickets.has(ticketText(each));
  const occupants = [...snapshot.occupants.filter(isOther), ...started];
  const next = schedule({ ...snapshot, occupants, waiters: snapshot.waiters.filter(isOther) });
  return next.decisions.some(({ kind }) => kind === "start");
}

class Pass {
  /** With the starts so far counted. */
  readonly standings?: Standings;
  /** Who holds what once the starts so far are made. */
  private present: Occupant[];
  /** The same once the victims so far have made way for their waiters. */
  private coming: Occupant[];
  private readonly victims: Occupant[] = [];
  private readonly promises: Waiter[] = [];
  private readonly reservations: Reservation[] = [];
  /** The pools that some reservation's waiter is short of. */
  private readonly led = new Set<PoolId>();
  /** The pools that an earlier run still waits for. It may take them first, so nothing can be promised there. */
  private readonly wanted = new Set<PoolId>();
  /** The pools that a sweep is about to take more of. */
  private readonly closed = new Map<PoolId, Waiter>();

  constructor(private readonly snapshot: Snapshot) {
    this.present = snapshot.occupants;
    this.coming = snapshot.occupants;
    this.standings = snapshot.standings && { ...snapshot.standings, used: new Map(snapshot.standings.used) };
  }

  decide(waiter: Waiter): Decision {
    const pools = poolsOf(waiter);
    const own = this.present.find((occupant) => isSameTicket(occupant, waiter));
    // Another dispatcher has decided, and has only the run left to tell.
    if (own && pools.every((pool) => holds(own, pool))) return { kind: "start", waiter, occupant: own };
    if (waiter.barredBy !== undefined) return { kind: "wait", waiter, short: [] };
    const short = shortOf(this.snapshot, this.present, waiter);
    const sweep = pools.map((pool) => this.closed.get(pool)).find(Boolean);
    if (sweep) return { kind: "wait", waiter, short, behind: sweep };
    // Half a grant keeps its time, since reservations have been worked out from that.
    const from = own?.grantedAt || this.snapshot.now;
    const occupant =
      short.length === 0
        ? (this.admit(waiter, this.coming, from, this.victims) ?? this.fillGap(waiter, from))
        : undefined;
    if (!occupant) return this.preempt(waiter) ?? this.wait(waiter, short);
    const passed = this.reservationsIn(pools).map((reservation) => reservation.waiter.id);
    return { kind: "start", waiter, occupant: passed.length > 0 ? { ...occupant, passed } : occupant };
  }

  take(decision: Decision): Decision {
    const { waiter } = decision;
    const replace = (all: Occupant[], occupant: Occupant, gone: Occupant[] = []): Occupant[] => [
      ...all.filter((other) => !isSameTicket(other, waiter) && !gone.includes(other)),
      occupant,
    ];
    if (waiter.standsFor === "uncreated" && decision.kind !== "wait") {
      for (const pool of poolsOf(waiter)) this.closed.set(pool, waiter);
      return { kind: "wait", waiter, short: [] };
    }
    if (
      this.standings &&
      decision.kind !== "wait" &&
      !this.snapshot.occupants.some((each) => each.group && isSameTicket(each, waiter))
    )
      countGrant(this.standings, {
        ...waiter,
        cards: (decision.kind === "start" ? decision.occupant : decision.seat).cards,
      });
    if (decision.kind === "start") {
      this.present = replace(this.present, decision.occupant);
      this.coming = replace(this.coming, decision.occupant);
    } else if (decision.kind === "preempt") {
      this.coming = replace(this.coming, occupantOf(waiter, decision.seat, decision.startsBy), decision.victims);
      this.victims.push(...decision.victims);
      this.promises.push(waiter);
    } else if (waiter.barredBy === undefined) {
      for (const pool of poolsOf(waiter)) this.wanted.add(pool);
      if (decision.reservation) this.reservations.push(decision.reservation);
      for (const pool of decision.short) if (decision.reservation?.pools.includes(pool)) this.led.add(pool);
    }
    return decision;
  }

  /** The waiter as an occupant from then on, if it fits beside these, clear of the seats of `lingering`, and delays nobody. */
  private admit(waiter: Waiter, occupants: Occupant[], from: number, lingering: Occupant[] = []): Occupant | undefined {
    const { snapshot } = this;
    if (shortOf(snapshot, occupants, waiter, Object.keys(waiter.units)).length > 0) return undefined;
    const crossed = this.crossedBy(waiter, from);
    const accepts = (seat: Seat): boolean => {
      if (crossed.length === 0) return true;
      const joined = [
        ...occupants.filter((other) => !isSameTicket(other, waiter)),
        { ...occupantOf(waiter, seat, from), yields: undefined },
      ];
      return crossed.every((reservation) => isKept(snapshot, joined, reservation));
    };

    const others = crossed.flatMap((reservation) => wishesOf(snapshot, reservation.waiter));
    const seat = findSeat(snapshot, [...occupants, ...lingering], waiter, { accepts, others });
    return seat && occupantOf(waiter, seat, from);
  }

  /** A preemptible run may take room that a reservation needs, since it can be made to give way. */
  private fillGap(waiter: Waiter, from: number): Occupant | undefined {
    const { snapshot, coming } = this;
    if (!waiter.preemptible || shortOf(snapshot, coming, waiter).length > 0) return undefined;
    const seat = findSeat(snapshot, [...coming, ...this.victims], waiter);
    return seat && occupantOf(waiter, seat, from);
  }

  /** The reservations that the waiter would still be running at, in a pool that they keep. */
  private crossedBy(waiter: Waiter, from: number): Reservation[] {
    return this.reservationsIn(poolsOf(waiter)).filter(({ at }) => from + waiter.duration > at);
  }

  private reservationsIn(pools: PoolId[]): Reservation[] {
    return this.reservations.filter((reservation) => reservation.pools.some((pool) => pools.includes(pool)));
  }

  private preempt(waiter: Waiter): Decision | undefined {
    const { snapshot, coming } = this;
    const candidates = [...coming.filter((occupant) => yieldsTo(occupant, waiter)), ...this.victims];
    // A victim that goes before this waiter would come back for the room first.
    if (
      candidates.length === 0 ||
      this.victims.some((victim) => !yieldsTo(victim, waiter) && poolsOf(waiter).some((pool) => holds(victim, pool)))
    )
      return undefined;
    const goneBy = (leaving: Occupant[]): number =>
      Math.max(snapshot.now, ...leaving.map(({ yields }) => yields?.leavesBy ?? snapshot.now + (yields?.grace ?? 0)));
    const latest = goneBy(candidates);
    const admitted = (staying: Occupant[]): Occupant | undefined => this.admit(waiter, staying, latest);
    const victims = chooseVictims(snapshot, coming, waiter, (staying) => admitted(staying) !== undefined);
    const seat = victims && admitted(coming.filter((occupant) => !victims.includes(occupant)));
    return (
      seat && {
        kind: "preempt",
        waiter,
        victims,
        seat: { slots: seat.slots, cards: seat.cards },
        startsBy: goneBy([...victims, ...this.victims]),
      }
    );
  }

  /** Under fair share, another user's run that is behind now may go first later. */
  private mayBeOvertaken(waiter: Waiter): boolean {
    const pools = poolsOf(waiter);
    const isRival = (other: Waiter): boolean =>
      (other.turn !== waiter.turn || other.score !== undefined) &&
      priorityIn(other.order) === priorityIn(waiter.order) &&
      poolsOf(other).some((pool) => pools.includes(pool));
    return this.standings !== undefined && this.snapshot.waiters.some(isRival);
  }

  private wait(waiter: Waiter, shortNow: PoolId[]): Decision {
    const { snapshot, coming } = this;
    const pools = poolsOf(waiter);
    const short =
      this.promises.length > 0 ? [...new Set([...shortNow, ...shortOf(snapshot, coming, waiter)])] : shortNow;
    if (shortNow.length === 0) {
      const promised = this.promises.find((other) => poolsOf(other).some((pool) => short.includes(pool)));
      const behind = promised ?? this.crossedBy(waiter, snapshot.now)[0]?.waiter ?? this.promises[0];
      return { kind: "wait", waiter, short: [], behind };
    }
    const leads = short.filter((pool) => !this.led.has(pool));
    const reservation = leads.length > 0 ? reserve(snapshot, coming, waiter, short) : undefined;
    if (!reservation?.pools.some((pool) => leads.includes(pool))) return { kind: "wait", waiter, short };

    const { at } = reservation;
    const staying = inTheWay(coming, waiter, at);
    const busy = cardsOf(coming);
    const spare = new Set(snapshot.cards.filter((card) => !busy.includes(card)));
    const seat = reservation.pools.includes(CARDS) ? findSeat(snapshot, staying, waiter, { spare }) : undefined;
    const isCertain =
      reservation.isFirm && !pools.some((pool) => this.wanted.has(pool)) && !this.mayBeOvertaken(waiter);
    const running = coming.filter(({ endsBy }) => endsBy > at);
    const toStop =
      shortOf(snapshot, running, waiter).length > 0 ? running.filter((occupant) => yieldsTo(occupant, waiter)) : [];
    const startsBy = isCertain ? at + Math.max(0, ...toStop.map(({ yields }) => yields?.grace ?? 0)) : undefined;
    return { kind: "wait", waiter, short, reservation: { ...reservation, cards: cardsOf([seat ?? {}]) }, startsBy };
  }
}
