import { turnOf } from "../scheduling/fair-share.ts";
import { type PoolId, poolId } from "../scheduling/ledger.ts";
import type { Standings } from "../scheduling/snapshot.ts";
import { type Books, readingOf } from "./books.ts";
import { named, type Policy } from "./policy.ts";

// What the policy and the books mean for `schedule`.

/** The pool of the `maxGpus` that applies to this owner's runs, if one does. */
export function userCapOf({ users }: Policy, owner: { user?: string; isNamed?: boolean }): PoolId[] {
  return named(users, turnOf(owner))?.maxGpus === undefined ? [] : [poolId("user", turnOf(owner))];
}

/** As the books have them. There are none where runs go by priority and age alone. */
export function standingsIn({ turns, usualSeconds }: Books, { fairShare, users }: Policy): Standings | undefined {
  if (!fairShare || Object.keys(users).length === 0) return undefined;
  return {
    used: new Map(Object.entries(turns).map(([turn, meter]) => [turn, readingOf(meter)])),
    shares: new Map(Object.entries(users).map(([user, { share = 1 }]) => [user, share])),
    usualSeconds,
  };
}
