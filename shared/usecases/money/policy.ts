import type { PolicyView } from "../../contract/api/money-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal, unknownName } from "../../contract/errors.ts";
import { ANY_GPU, type PolicyEdit } from "../../contract/schema/money.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { priceList, readPolicy, updatePolicy } from "../../engine/money/policy.ts";
import { dispatchGroups } from "../../engine/scheduling/dispatch.ts";
import type { Policy } from "../../rules/money/policy.ts";
import { gpuTypesOf } from "../../rules/money/rates.ts";
import { namesType } from "../../rules/spec/placement.ts";

function policyView({ fairShare, halfLife, gpuPrices }: Policy): PolicyView {
  return { fairShare, halfLife, gpuPrices };
}

export async function showPolicy(context: Context): Promise<PolicyView> {
  return policyView(await readPolicy(context));
}

export async function setPolicy(context: Context, edit: PolicyEdit): Promise<PolicyView> {
  const policy = await updatePolicy(context, (old) => ({
    fairShare: edit.fairShare ?? old.fairShare,
    halfLife: edit.halfLife ?? old.halfLife,
    gpuPrices: withPrices(old.gpuPrices, edit.gpuPrices ?? {}, gpuTypesOf(priceList(context, old))),
  }));
  await dispatchGroups(context, await groupNames(context));
  return policyView(policy);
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
