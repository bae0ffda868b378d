import { type PoolId, userPool } from "../scheduling/ledger.ts";
import type { Standings } from "../scheduling/snapshot.ts";
import { type Books, readingOf } from "./books.ts";
import type { Policy } from "./policy.ts";

// What the policy and the books mean for `schedule`.

/** The pools of the users who have a `maxGpus`, with their sizes. */
export function userCapsIn({ users }: Policy): Map<PoolId, number> {
  return new Map(
    Object.entries(users).flatMap(([user, { maxGpus }]) => (maxGpus === undefined ? [] : [[userPool(user), maxGpus]])),
  );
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
