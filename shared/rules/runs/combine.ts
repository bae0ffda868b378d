import { isSuccess } from "../../contract/schema/status.ts";
import type { Outcome } from "../jobs/job.ts";

export type PartyStatus = Outcome["status"] | "starting" | "running";

const WORST_FIRST = ["failed", "timed-out", "cancelled"] as const;

/**
 * A run's status from its parties'. Optional parties are ignored once the others have succeeded. If all agree, that is
 * it; otherwise the worst interruption wins; otherwise it is still running. Having nothing to do counts as success.
 */
export function combineStatuses(parties: { status: PartyStatus; optional?: boolean }[]): PartyStatus {
  const required = parties.filter((party) => !party.optional);
  const counted = required.every((party) => isSuccess(party.status)) ? required : parties;
  const statuses = new Set(counted.map((party) => party.status));
  const [first] = statuses;
  if (first && statuses.size === 1) return first;
  return (
    WORST_FIRST.find((status) => statuses.has(status)) ?? ([...statuses].every(isSuccess) ? "succeeded" : "running")
  );
}
