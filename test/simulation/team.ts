import { DAY, MINUTE } from "../../shared/contract/units.ts";
import type { Chance } from "./chance.ts";

/** An admin by the deployment's settings, who is never added as a user. */
export const OPERATOR = "ops";
/** Keeps her role throughout, so she is the one named user who owns schedules. */
export const ADMIN = "ann";
export const MEMBERS = ["bob", "cat"];
export const VIEWER = "vic";
export const STRANGER = "sam";

export const PROJECTS = ["vision", "speech"];

/** What a node without GPUs costs. A GPU costs what the policy says. */
export const CPU_USD_PER_HOUR = 1;

/** On Tuesday, 1 January 2030, plus these: a day turns, a week too, and a month. */
const MIDNIGHTS = [2, 6, 31].map((days) => Date.UTC(2030, 0, 1) + days * DAY);

export function arnOf(person: string): string {
  return `arn:aws:iam::123456789012:user/${person}`;
}

export function isTeamSeed(seed: number): boolean {
  return seed % 5 < 2;
}

/** A deployment that several people share, with projects, prices and budgets. */
export interface Team {
  /** Without users, everybody is an admin and all share one turn. */
  hasUsers: boolean;
  /** Seconds. */
  halfLife: number;
  /** A little before periods turn. */
  startsAt: number;
}

export function drawTeam(chance: Chance): Team {
  return {
    hasUsers: chance.happens(0.85),
    halfLife: chance.pick([20, 300, 86_400]),
    startsAt: chance.pick(MIDNIGHTS) - chance.pick([1, 2, 3, 4, 600]) * MINUTE,
  };
}

export function isAdmin(team: Team | undefined, person: string | undefined): boolean {
  return !team?.hasUsers || person === OPERATOR || person === ADMIN;
}

/** The turn that a person's runs take under fair share, unless it is the common one. */
export function turnOf(team: Team | undefined, person: string | undefined): string | undefined {
  return team?.hasUsers && [ADMIN, ...MEMBERS].includes(person ?? "") ? person : undefined;
}
