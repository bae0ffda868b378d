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
import { priceList, readPolicy, updatePolicy } from "../../engine/money/policy.ts";
import { dispatchGroups } from "../../engine/scheduling/dispatch.ts";
import { type Balance, isSpent } from "../../rules/money/budget.ts";
import { named, type Policy, without } from "../../rules/money/policy.ts";
import { unpricedCards } from "../../rules/money/rates.ts";
import { isSameUser } from "../../rules/people/access.ts";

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
  checkBudgetGroup(given, await groupNames(context));
  const old = named((await readPolicy(context)).budgets, name);
  const policy = await writeBudgets(context, { [name]: given });
  const view = (await listBudgets(context)).find((each) => each.name === name);
  if (!view) throw new Refusal(`the budget ${name} was removed meanwhile`, "conflict");
  return { ...view, warnings: [...leftOut(old, given), ...budgetWarnings(context, policy, name)] };
}

/** Somebody who means to raise a budget may not expect it to be replaced. */
function leftOut(old: Budget | undefined, given: Budget): string[] {
  return (["user", "project", "group", "then"] as const)
    .filter((field) => old?.[field] !== undefined && given[field] === undefined)
    .map(
      (field) => `it no longer has --${field} ${quote(old?.[field])}, since \`budget set\` replaces the whole budget`,
    );
}

export function checkBudgetGroup({ group }: Budget, groups: string[]): void {
  if (group !== undefined && !groups.includes(group)) throw unknownName("group", group, groups);
}

/** Adds or replaces a budget, with its user spelled as the policy does. */
export function withBudget(policy: Policy, name: string, given: Budget): Policy {
  const { budgets, users } = policy;
  if (!named(budgets, name) && Object.keys(budgets).length >= bounds.budgets)
    throw new Refusal(`there can be ${bounds.budgets} budgets, and this would be one more`, "too-large");
  const user = Object.keys(users).find((each) => isSameUser(each, given.user)) ?? given.user;
  return { ...policy, budgets: { ...budgets, [name]: { ...given, user } } };
}

/** Sets budgets whose groups have been checked, and holds work to them at once. */
export async function writeBudgets(context: Context, budgets: Record<string, Budget>): Promise<Policy> {
  const policy = await updatePolicy(context, (old) =>
    Object.entries(budgets).reduce((next, [name, budget]) => withBudget(next, name, budget), old),
  );
  await bill(context);
  await enforceBudgets(context);
  await dispatchGroups(context, await groupNames(context));
  return policy;
}

/** Why a budget of the policy may never be spent. */
export function budgetWarnings(context: Context, policy: Policy, name: string): string[] {
  const { usd, user } = named(policy.budgets, name) ?? {};
  const warnings: string[] = [];
  const unpriced = usd === undefined ? [] : unpricedCards(priceList(context, policy)).map(({ index }) => index);
  if (unpriced.length > 0) {
    const cards = unpriced.length === 1 ? `GPU ${unpriced} has` : `GPUs ${unpriced.join(", ")} have`;
    warnings.push(
      `${cards} no price, so jobs there cost nothing; set one with \`slotwise policy set --gpu-price USD\``,
    );
  }
  const users = Object.keys(policy.users);
  if (user !== undefined && users.length > 0 && !users.includes(user))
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
