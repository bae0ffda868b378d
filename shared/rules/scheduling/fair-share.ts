import { SECOND } from "../../contract/units.ts";
import { priorityIn } from "./queue-entry.ts";
import type { Occupant, Standings, Waiter } from "./snapshot.ts";

/** What a job without GPUs counts as. */
const LEAST_GPUS = 0.1;

/** The turn that all work shares whose owner had not been added as a user. */
export const COMMON_TURN = "";

export function turnOf({ user, isNamed }: { user?: string; isNamed?: boolean }): string {
  return (isNamed && user) || COMMON_TURN;
}

/** What is left of a use after so many milliseconds. */
export function fading(age: number, halfLife: number): number {
  return 0.5 ** (Math.max(0, age) / (halfLife * SECOND));
}

/** The GPU seconds of a stretch of time, each of which has faded since. */
export function fadedSeconds(
  { gpus, from, to }: { gpus: number; from: number; to: number },
  halfLife: number,
  now: number,
): number {
  const length = (-Math.expm1((-Math.LN2 * Math.max(0, to - from)) / (halfLife * SECOND)) * halfLife) / Math.LN2;
  return Math.max(gpus, LEAST_GPUS) * length * fading(now - to, halfLife);
}

/** Lower than any user's. */
export const PROMISED_SCORE = -1;

/** The lowest goes first. */
export function scoreOf({ used, shares }: Standings, turn = COMMON_TURN): number {
  return (used.get(turn) ?? 0) / (shares.get(turn) ?? 1);
}

function gpusHeld({ gpus = 0, cards }: Pick<Occupant, "gpus" | "cards">): number {
  return cards?.flat().length || gpus;
}

/** Counts what a job that holds its GPUs will use. */
export function countGrant({ used, usualSeconds }: Standings, job: Pick<Occupant, "turn" | "gpus" | "cards">): void {
  const { turn = COMMON_TURN } = job;
  used.set(turn, (used.get(turn) ?? 0) + Math.max(gpusHeld(job), LEAST_GPUS) * usualSeconds);
}

/** Adds what the occupants have used since `accruedAt`, and what they will if they are as long as usual. */
export function withOccupants(
  ended: Standings,
  occupants: Occupant[],
  { accruedAt, halfLife, now }: { accruedAt: number; halfLife: number; now: number },
): Standings {
  const standings = { ...ended, used: new Map(ended.used) };
  for (const occupant of occupants.filter(({ group }) => group)) {
    const { turn = COMMON_TURN, grantedAt } = occupant;
    const held = { gpus: gpusHeld(occupant), from: Math.max(grantedAt || now, accruedAt), to: now };
    standings.used.set(turn, (standings.used.get(turn) ?? 0) + fadedSeconds(held, halfLife, now));
    countGrant(standings, occupant);
  }
  return standings;
}

/** A run's place in line: the lowest goes first. */
export interface Rank {
  order: string;
  score: number;
}

export function goesBefore(a: Rank, b: Rank): boolean {
  const difference = priorityIn(b.order) - priorityIn(a.order) || a.score - b.score;
  return difference === 0 ? a.order < b.order : difference < 0;
}

/** The waiters by priority, then by their turn's score as it stands when the next is asked for, and then by age. */
export function* inTurn(waiters: Waiter[], standings: Standings | undefined): Generator<Waiter> {
  const byOrder = waiters.toSorted((a, b) => (a.order < b.order ? -1 : 1));
  if (!standings) return yield* byOrder;
  const lines = new Map<string | Waiter, Waiter[]>();
  for (const waiter of byOrder.reverse()) {
    const key = waiter.score === undefined ? (waiter.turn ?? COMMON_TURN) : waiter;
    const line = lines.get(key) ?? [];
    line.push(waiter);
    lines.set(key, line);
  }
  for (;;) {
    let best: (Rank & { line: Waiter[] }) | undefined;
    for (const line of lines.values()) {
      const head = line.at(-1);
      const rank = head && { order: head.order, score: head.score ?? scoreOf(standings, head.turn), line };
      if (rank && (!best || goesBefore(rank, best))) best = rank;
    }
    const next = best?.line.pop();
    if (!next) return;
    yield next;
  }
}
