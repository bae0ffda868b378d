import type { BudgetView } from "../../contract/api/money-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal, suggestion, unknownName } from "../../contract/errors.ts";
import type { Budget } from "../../contract/schema/money.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { readAccounts } from "../../engine/money/accounts.ts";
import { bill } from "../../engine/money/bill.ts";
import { enforceBudgets } from "../../engine/money/enforce.ts";
import { priceList, updatePolicy } from "../../engine/money/policy.ts";
import { dispatchGroups } from "../../engine/scheduling/dispatch.ts";
import { type Balance, isSpent } from "../../rules/money/budget.ts";
import { named, type Policy, without } from "../../rules/money/policy.ts";
import { unpricedCards } from "../../rules/money/rates.ts";

function budgetView(balance: Balance): BudgetView {
  const { name, budget, used, resetsAt } = balance;
  const { usd = null, gpuHours = null, per, user = null, project = null, group = null, then = "wait" } = budget;
  const state = { used, spent: isSpent(balance), resetsAt: formatInstant(resetsAt) };
  return { name, usd, gpuHours, per, user, project, group, then, ...state };
}

export async function listBudgets(context: Context): Promise<BudgetView[]> {
  return (await readAccounts(context)).balances.map(budgetView).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function setBudget(context: Context, name: string, given: Budget): Promise<BudgetView> {
  const groups = await groupNames(context);
  if (given.group !== undefined && !groups.includes(given.group)) throw unknownName("group", given.group, groups);
  const policy = await updatePolicy(context, ({ budgets, users }) => {
    if (!named(budgets, name) && Object.keys(budgets).length >= bounds.budgets)
      throw new Refusal(`there are ${bounds.budgets} budgets already, which is the most`, "too-large");
    const user = Object.keys(users).find((each) => each.toLowerCase() === given.user?.toLowerCase()) ?? given.user;
    return { budgets: { ...budgets, [name]: { ...given, user } } };
  });
  await bill(context);
  await enforceBudgets(context);
  await dispatchGroups(context, groups);
  const view = (await listBudgets(context)).find((each) => each.name === name);
  if (!view) throw new Refusal(`the budget ${name} was removed meanwhile`, "conflict");
  return { ...view, warnings: warningsAbout(context, view, policy) };
}

function warningsAbout(context: Context, { usd, user }: BudgetView, policy: Policy): string[] {
  const warnings: string[] = [];
  const unpriced = usd === null ? [] : unpricedCards(priceList(context, policy)).map(({ index }) => index);
  if (unpriced.length > 0) {
    const cards = unpriced.length === 1 ? `GPU ${unpriced} has` : `GPUs ${unpriced.join(", ")} have`;
    warnings.push(
      `${cards} no price, so jobs there cost nothing; set one with \`slotwise policy set --gpu-price USD\``,
    );
  }
  const users = Object.keys(policy.users);
  if (user !== null && users.length > 0 && !users.includes(user))
    warnings.push(`no user is called ${quote(user)}.${suggestion(user, users)}`);
  return warnings;
}

export async function removeBudget(context: Context, name: string): Promise<void> {
  await updatePolicy(context, ({ budgets }) => {
    if (!named(budgets, name)) throw unknownName("budget", name, Object.keys(budgets), "not-found");
    return { budgets: without(budgets, name) };
  });
  await dispatchGroups(context, await groupNames(context));
}
