import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import { ledgerKey } from "../../ports/keys.ts";
import { type Allotment, named, without } from "../../rules/money/policy.ts";
import { halfHeld } from "../../rules/scheduling/holders.ts";
import { emptyLedger } from "../../rules/scheduling/ledger.ts";
import type { Context } from "../context.ts";
import { groupNames } from "../groups/store.ts";
import { updatePolicy } from "../money/policy.ts";
import { syncCaps } from "./caps.ts";
import { dispatchGroups } from "./dispatch.ts";
import { ledgers } from "./ledger.ts";
import { syncHolders } from "./sync-holders.ts";

/** Replaces a user's share and GPU cap, or forgets the user, and starts what may start now. */
export async function allot(context: Context, user: string, allotment: Allotment | undefined): Promise<void> {
  const isCapped = allotment?.maxGpus !== undefined;
  // The ledger first, so that every cap has one. Its size is the policy's.
  if (isCapped) await ledgers.putIfAbsent(context, ledgerKey("user", user), emptyLedger());
  await updatePolicy(context, ({ users }) => {
    if (!allotment) return { users: without(users, user) };
    if (!named(users, user) && Object.keys(users).length >= bounds.users)
      throw new Refusal(`there are ${bounds.users} users already, which is the most`, "too-large");
    return { users: { ...users, [user]: allotment } };
  });
  if (isCapped) {
    const pools = await syncCaps(context);
    await syncHolders(context, pools, halfHeld(pools), new Set());
  }
  await dispatchGroups(context, await groupNames(context));
}
