import type { Budget } from "../../contract/schema/money.ts";

/** What the scheduler knows of a named user. */
export interface Allotment {
  /** The default is 1. */
  share?: number;
  maxGpus?: number;
}

/** All that administrators have set and that every dispatch needs. */
export interface Policy {
  fairShare: boolean;
  /** Seconds. */
  halfLife: number;
  gpuPrices: Record<string, number>;
  /** Has every named user. */
  users: Record<string, Allotment>;
  budgets: Record<string, Budget>;
}

export const DEFAULT_POLICY: Policy = { fairShare: true, halfLife: 86_400, gpuPrices: {}, users: {}, budgets: {} };

/** Whether what has been used bears on what starts. */
export function needsBooks({ users, budgets }: Policy): boolean {
  return Object.keys(users).length + Object.keys(budgets).length > 0;
}

/** Users choose the keys, and `constructor` is as good a name as any. */
export function named<T>(byName: Record<string, T>, name: string | undefined): T | undefined {
  return name !== undefined && Object.hasOwn(byName, name) ? byName[name] : undefined;
}

export function without<T>(byName: Record<string, T>, name: string): Record<string, T> {
  return Object.fromEntries(Object.entries(byName).filter(([key]) => key !== name));
}
