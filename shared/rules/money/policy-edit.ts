import { bounds } from "../../contract/bounds.ts";
import { Refusal, unknownName } from "../../contract/errors.ts";
import { ANY_GPU, type PolicyEdit } from "../../contract/schema/money.ts";
import { namesType } from "../spec/placement.ts";
import { type Allotment, type Policy, without } from "./policy.ts";

/** `gpuTypes` are those that jobs can get. */
export function editedPolicy(old: Policy, edit: PolicyEdit, gpuTypes: string[]): Policy {
  return {
    ...old,
    fairShare: edit.fairShare ?? old.fairShare,
    halfLife: edit.halfLife ?? old.halfLife,
    gpuPrices: withPrices(old.gpuPrices, edit.gpuPrices ?? {}, gpuTypes),
  };
}

/** A user without an allotment is forgotten. */
export function withAllotments(policy: Policy, allotments: Record<string, Allotment | undefined>): Policy {
  let { users } = policy;
  for (const [user, allotment] of Object.entries(allotments))
    users = allotment ? { ...users, [user]: allotment } : without(users, user);
  if (Object.keys(users).length > bounds.users)
    throw new Refusal(`there can be ${bounds.users} users, and this would make more`, "too-large");
  return { ...policy, users };
}

/** A type is the same however it is spelled, and has to be one that jobs can get. */
function withPrices(
  prices: Record<string, number>,
  changes: Record<string, number | null>,
  known: string[],
): Record<string, number> {
  let all = Object.entries(prices);
  for (const [given, price] of Object.entries(changes)) {
    const type = given.toLowerCase() === ANY_GPU ? ANY_GPU : given;
    all = all.filter(([other]) => !(namesType(type, other) && namesType(other, type)));
    if (price === null) continue;
    if (type !== ANY_GPU && !known.some((name) => namesType(type, name))) throw unknownName("GPU type", type, known);
    all.push([type, price]);
  }
  if (all.length > bounds.gpuPrices) throw new Refusal(`gpuPrices: at most ${bounds.gpuPrices} types`, "too-large");
  return Object.fromEntries(all);
}
