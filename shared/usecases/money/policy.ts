import type { PolicyView } from "../../contract/api/money-routes.ts";
import type { PolicyEdit } from "../../contract/schema/money.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { priceList, readPolicy, updatePolicy } from "../../engine/money/policy.ts";
import { dispatchGroups } from "../../engine/scheduling/dispatch.ts";
import type { Policy } from "../../rules/money/policy.ts";
import { editedPolicy } from "../../rules/money/policy-edit.ts";
import { gpuTypesOf } from "../../rules/money/rates.ts";

function policyView({ fairShare, halfLife, gpuPrices }: Policy): PolicyView {
  return { fairShare, halfLife, gpuPrices };
}

export async function showPolicy(context: Context): Promise<PolicyView> {
  return policyView(await readPolicy(context));
}

export async function setPolicy(context: Context, edit: PolicyEdit): Promise<PolicyView> {
  const policy = await updatePolicy(context, (old) => checkedPolicy(context, old, edit));
  await dispatchGroups(context, await groupNames(context));
  return policyView(policy);
}

/** The policy as the edit would leave it. */
export function checkedPolicy(context: Context, old: Policy, edit: PolicyEdit): Policy {
  return editedPolicy(old, edit, gpuTypesOf(priceList(context, old)));
}
