import { ledgerKey } from "../../ports/keys.ts";
import type { Allotment } from "../../rules/money/policy.ts";
import { withAllotments } from "../../rules/money/policy-edit.ts";
import { emptyLedger, poolOf, userPool } from "../../rules/scheduling/ledger.ts";
import type { Context } from "../context.ts";
import { groupNames } from "../groups/store.ts";
import { updatePolicy } from "../money/policy.ts";
import { syncCaps } from "./caps.ts";
import { dispatchGroups } from "./dispatch.ts";
import { ledgers } from "./ledger.ts";
import { syncHolders } from "./sync-holders.ts";

/** Replaces users' shares and GPU caps, or forgets those without an allotment, and starts what may start now. */
export async function allot(context: Context, allotments: Record<string, Allotment | undefined>): Promise<void> {
  const capped = Object.keys(allotments).filter((user) => allotments[user]?.maxGpus !== undefined);
  // The ledger first, so that every cap has one. Its size is the policy's.
  for (const user of capped)
    await ledgers.putIfAbsent(context, ledgerKey("user", poolOf(userPool(user)).name), emptyLedger());
  await updatePolicy(context, (policy) => withAllotments(policy, allotments));
  if (capped.length > 0) {
    const pools = await syncCaps(context);
    await syncHolders(
      context,
      pools,
      [...pools.values()].flatMap(({ holders }) => holders),
      new Set(),
    );
  }
  await dispatchGroups(context, await groupNames(context));
}
