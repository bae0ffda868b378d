import { isDeepStrictEqual } from "node:util";
import type { ApplyReport, Outcome } from "../../contract/api/schedule-views.ts";
import type { Declarations } from "../../contract/schema/apply.ts";
import type { Budget } from "../../contract/schema/money.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { readPolicy } from "../../engine/money/policy.ts";
import { readUsers } from "../../engine/people/users.ts";
import { allot } from "../../engine/scheduling/allot.ts";
import { type Allotment, named, type Policy } from "../../rules/money/policy.ts";
import { withAllotments } from "../../rules/money/policy-edit.ts";
import { requireRole } from "../../rules/people/access.ts";
import { checkedUsers, editedAllotment, withDeclaredUsers } from "../../rules/people/directory.ts";
import { findUser, type Principal, type User } from "../../rules/people/principal.ts";
import { changeUsers, revocationWarnings, termsWarnings } from "../hosting/terms.ts";
import { budgetWarnings, checkBudgetGroup, withBudget, writeBudgets } from "../money/budget.ts";
import { checkedPolicy, setPolicy } from "../money/policy.ts";
import { editWarnings } from "../people/users.ts";
import { checking, type Declared } from "./plan.ts";

type Change = NonNullable<ApplyReport["teamChanges"]>[number];

/** All the checked declarations of one kind. They share an item, and so a write. */
interface TeamPlan {
  changes: Change[];
  warnings: string[];
  /** The policy after this write, which the next kind is checked against. */
  policy: Policy;
  write?: () => Promise<unknown>;
}

export async function planTeam(
  context: Context,
  principal: Principal,
  declared: Declarations,
): Promise<Record<"users" | "policy" | "budgets", TeamPlan>> {
  const users = await planUsers(context, principal, declared, await readPolicy(context));
  const policy = await planPolicy(context, principal, declared.policy ?? {}, users.policy);
  return { users, policy, budgets: await planBudgets(context, principal, declared, policy.policy) };
}

/** Compares them as they are stored, where an undefined field is an absent one. */
function outcomeOf(before: object | undefined, after: object | undefined): Outcome {
  if (!before) return "created";
  const [was, is] = JSON.parse(JSON.stringify([before, after]));
  return isDeepStrictEqual(was, is) ? "unchanged" : "updated";
}

function withShare({ share = 1, ...allotment }: Allotment): Allotment {
  return { ...allotment, share };
}

async function planUsers(
  context: Context,
  principal: Principal,
  declared: Declarations,
  old: Policy,
): Promise<TeamPlan> {
  const { users: edits = {} } = declared;
  const now = context.clock.now();
  const before = Object.keys(edits).length > 0 ? await readUsers(context) : [];
  const after = await checking("users", () => withDeclaredUsers(before, edits, now));
  const changes: Change[] = [];
  const warnings: string[] = [];
  const allotments: Record<string, Allotment> = {};
  for (const [key, edit] of Object.entries(edits)) {
    const user = findUser(before, key);
    const name = user?.name ?? key;
    const was = (user && named(old.users, name)) ?? {};
    const is = editedAllotment(was, edit);
    const outcome = outcomeOf(user && [user, withShare(was)], [findUser(after, key), withShare(is)]);
    changes.push({ kind: "user", name: key, outcome });
    if (outcome === "unchanged") continue;
    await checking(`users.${key}`, () => requireRole(principal, "admin", "changing a user"));
    allotments[name] = is;
    const edited = findUser(after, key);
    const own = [
      ...(await editWarnings(context, name, edit)),
      ...(edited ? await termsWarnings(context, edited, edit, declared) : []),
      ...(user && edited ? await revocationWarnings(context, user, edited) : []),
    ];
    warnings.push(...own.map((warning) => `users.${key}: ${warning}`));
  }
  const changed = Object.keys(allotments);
  if (changed.length === 0) return { changes, warnings, policy: old };

  const declare = (users: User[]): User[] =>
    checkedUsers(context.settings, principal, withDeclaredUsers(users, edits, now), changed);
  await checking("users", () => declare(before));
  const added = changed.filter((name) => !findUser(before, name));
  if (context.settings.hostProcesses && added.length > 0)
    warnings.push(`a new user has no token until \`slotwise user rotate NAME\` prints one: ${added.join(", ")}`);
  return {
    changes,
    warnings,
    policy: await checking("users", () => withAllotments(old, allotments)),
    async write() {
      // The caps come before the users who are held to them. One write for all of those keeps an admin in place.
      await allot(context, allotments);
      await changeUsers(context, principal, declare);
    },
  };
}

async function planPolicy(
  context: Context,
  principal: Principal,
  edit: Declared<"policy">,
  old: Policy,
): Promise<TeamPlan> {
  if (Object.keys(edit).length === 0) return { changes: [], warnings: [], policy: old };
  return checking("policy", () => {
    const policy = checkedPolicy(context, old, edit);
    const outcome = outcomeOf(old, policy);
    const plan: TeamPlan = { changes: [{ kind: "policy", name: "policy", outcome }], warnings: [], policy };
    if (outcome === "unchanged") return plan;
    requireRole(principal, "admin", "changing the policy");
    return { ...plan, write: () => setPolicy(context, edit) };
  });
}

async function planBudgets(
  context: Context,
  principal: Principal,
  { budgets = {}, groups = {} }: Declarations,
  old: Policy,
): Promise<TeamPlan> {
  const plan: TeamPlan = { changes: [], warnings: [], policy: old };
  if (Object.keys(budgets).length === 0) return plan;
  const knownGroups = [...new Set([...(await groupNames(context)), ...Object.keys(groups)])];
  const changed: Record<string, Budget> = {};
  for (const [name, budget] of Object.entries(budgets)) {
    await checking(`budgets.${name}`, () => {
      checkBudgetGroup(budget, knownGroups);
      plan.policy = withBudget(plan.policy, name, budget);
      const outcome = outcomeOf(termsOf(old, name), termsOf(plan.policy, name));
      plan.changes.push({ kind: "budget", name, outcome });
      if (outcome === "unchanged") return;
      requireRole(principal, "admin", "changing a budget");
      changed[name] = budget;
      plan.warnings.push(...budgetWarnings(context, plan.policy, name).map((text) => `budgets.${name}: ${text}`));
    });
  }
  return Object.keys(changed).length > 0 ? { ...plan, write: () => writeBudgets(context, changed) } : plan;
}

/** The same whether or not the default is spelled out. */
function termsOf({ budgets }: Policy, name: string): object | undefined {
  const budget = named(budgets, name);
  if (!budget) return undefined;
  const { then, ...terms } = budget;
  return { ...terms, stops: then === "stop" };
}
