import type { Finding } from "../contract/api/health-routes.ts";
import { messageOf } from "../contract/errors.ts";

/** A finding, before it is given its check's name. */
export type Result = Omit<Finding, "check">;

export const ok = (summary: string): Result => ({ status: "ok", summary, mend: null });
export const warning = (summary: string, mend: string): Result => ({ status: "warning", summary, mend });
export const problem = (summary: string, mend: string): Result => ({ status: "problem", summary, mend });
export const unknown = (summary: string, mend: string): Result => ({ status: "unknown", summary, mend });

const MOST_PER_CHECK = 10;
const WORST_FIRST: Finding["status"][] = ["problem", "unknown", "warning", "ok"];

/** A check that fails is itself a finding, so that it neither passes nor hides the others. */
export async function runCheck(check: string, look: () => Result[] | Promise<Result[]>): Promise<Finding[]> {
  let results: Result[];
  try {
    results = await look();
  } catch (error) {
    results = [couldNotCheck(error)];
  }
  const sorted = results.toSorted((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));
  const [next, ...rest] = sorted.slice(MOST_PER_CHECK);
  if (next && rest.length > 0) {
    const summary = `There are ${rest.length + 1} more findings of this kind.`;
    sorted.splice(MOST_PER_CHECK, Infinity, { ...next, summary, mend: "Mend those above, and check again." });
  }
  return sorted.map((result) => ({ check, ...result }));
}

export function couldNotCheck(error: unknown, subject = "Could not check"): Result {
  const message = messageOf(error);
  const mend = /not authorized|access ?denied/i.test(`${error} ${message}`)
    ? "Deploy this release with `npx cdk deploy`. If it is current, a service control policy or a permissions boundary denies the call."
    : "Try again in a minute.";
  return unknown(`${subject}: ${message}`, mend);
}

export function orElse(results: Result[], allIsWell: string): Result[] {
  return results.length > 0 ? results : [ok(allIsWell)];
}
