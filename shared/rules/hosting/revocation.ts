import { may } from "../people/access.ts";
import { callersOf } from "../people/iam.ts";
import type { User } from "../people/principal.ts";

/** Whether a change to a user ends the runs that their scheduler has sent here. `now` is absent after a removal. */
export function losesHosting(was: User, now: User | undefined): boolean {
  if (!may(was, "peer")) return false;
  if (!now || now.createdAt !== was.createdAt || !may(now, "peer")) return true;
  // Their whole runs are more than a peer may have.
  if (now.role === "peer" && was.role !== "peer") return true;
  if (was.tokenHash !== undefined) return now.tokenHash !== was.tokenHash;
  const kept = now.iam?.map(callersOf);
  return was.iam ? was.iam.some((pattern) => !kept?.includes(callersOf(pattern))) : kept !== undefined;
}
