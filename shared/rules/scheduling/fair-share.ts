import { SECOND } from "../../contract/units.ts";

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

/** What fair share goes by. A turn that is not listed has used nothing, and has a share of 1. */
export interface Standings {
  /** Recent GPU seconds. */
  used: Map<string, number>;
  shares: Map<string, number>;
  /** How long a job that holds GPUs is expected to go on. Without it, one user would take all that comes free at once. */
  usualSeconds: number;
}

/** The lowest goes first. */
export function scoreOf({ used, shares }: Standings, turn: string): number {
  return (used.get(turn) ?? 0) / (shares.get(turn) ?? 1);
}

/** Counts a job that has just been given so many GPUs. */
export function countGrant({ used, usualSeconds }: Standings, turn: string, gpus: number): void {
  used.set(turn, (used.get(turn) ?? 0) + Math.max(gpus, LEAST_GPUS) * usualSeconds);
}
