import type { IdentityView, UserView } from "../../contract/api/people-routes.ts";
import { quote, Refusal, suggestion, unknownName } from "../../contract/errors.ts";
import type { NewUser, UserEdit } from "../../contract/schema/user.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { readPolicy } from "../../engine/money/policy.ts";
import { allotmentOf, noteRemoval, readUsers } from "../../engine/people/users.ts";
import { allot } from "../../engine/scheduling/allot.ts";
import { hashToken, newToken } from "../../ports/tokens.ts";
import { type Allotment, named } from "../../rules/money/policy.ts";
import { isSameUser, may } from "../../rules/people/access.ts";
import { checkedUsers, editedAllotment, editedUser, newUser, withUser } from "../../rules/people/directory.ts";
import { findUser, type Principal, type User } from "../../rules/people/principal.ts";
import { changeUsers, termsWarnings } from "../hosting/terms.ts";
import { leftBehindBy } from "./left-behind.ts";

type Warned<T> = T & { warnings?: string[] };

function rightsOf({ maxPriority }: { maxPriority?: number }, { share = 1, maxGpus }: Allotment = {}) {
  return { share, maxGpus: maxGpus ?? null, maxPriority: maxPriority ?? null };
}

function viewOf(user: User, allotment: Allotment | undefined): UserView {
  const { name, role, iam = [], tasks = [], group = null, mayRead = false, createdAt } = user;
  return { name, role, ...rightsOf(user, allotment), iam, tasks, group, mayRead, createdAt: formatInstant(createdAt) };
}

function warned<T>(view: T, warnings: string[]): Warned<T> {
  return { ...view, ...(warnings.length > 0 && { warnings }) };
}

export async function whoami(context: Context, principal: Principal): Promise<IdentityView> {
  const { user, caller, role = "viewer", isNamed = false } = principal;
  return {
    user: user ?? null,
    caller: caller ?? null,
    isNamed,
    hasUsers: isNamed || (await readUsers(context)).length > 0,
    role,
    ...rightsOf(principal, await allotmentOf(context, principal)),
  };
}

export async function listUsers(context: Context): Promise<UserView[]> {
  const [users, policy] = await Promise.all([readUsers(context), readPolicy(context)]);
  return users.map((user) => viewOf(user, named(policy.users, user.name)));
}

export async function addUser(
  context: Context,
  principal: Principal,
  { name, ...edit }: NewUser,
): Promise<Warned<UserView & { token?: string }>> {
  const token = context.settings.hostProcesses ? newToken("user") : undefined;
  const user = { ...newUser(name, edit, context.clock.now()), tokenHash: token && hashToken(token) };
  const add = (users: User[]): User[] => {
    const taken = findUser(users, name);
    if (taken) throw new Refusal(`the user ${quote(taken.name)} exists already; \`user set\` changes one`, "conflict");
    return checkedUsers(context.settings, principal, withUser(users, user), [name]);
  };
  // The cap comes before the user who is held to it, but not before the checks.
  add(await readUsers(context));
  const allotment = editedAllotment({}, edit);
  await allot(context, { [name]: allotment });
  await changeUsers(context, principal, add);
  return warned({ ...viewOf(user, allotment), token }, [
    ...iamWarnings(context, edit),
    ...(await termsWarnings(context, user, edit)),
  ]);
}

export async function setUser(
  context: Context,
  principal: Principal,
  name: string,
  edit: UserEdit,
): Promise<Warned<UserView>> {
  if (Object.keys(edit).length === 0) throw new Refusal("there is nothing to change: give a role, a share or a limit");
  const { user, warnings } = await replaceUser(context, principal, name, (old) => editedUser(old, edit));
  const allotment = editedAllotment((await allotmentOf(context, { user: user.name, isNamed: true })) ?? {}, edit);
  await allot(context, { [user.name]: allotment });
  return warned(viewOf(user, allotment), [
    ...(await editWarnings(context, user.name, edit)),
    ...(await termsWarnings(context, user, edit)),
    ...warnings,
  ]);
}

export async function editWarnings(context: Context, name: string, edit: UserEdit): Promise<string[]> {
  const stopped = edit.role && !may(edit, "member") ? (await leftBehindBy(context, name)).schedules : [];
  return [...iamWarnings(context, edit), ...stopped];
}

export async function rotateToken(
  context: Context,
  principal: Principal,
  name: string,
): Promise<Warned<UserView & { token: string }>> {
  if (!context.settings.hostProcesses) throw new Refusal("on AWS a user signs in through IAM, and has no token");
  const token = newToken("user");
  const { user, warnings } = await replaceUser(context, principal, name, (old) => ({
    ...old,
    tokenHash: hashToken(token),
  }));
  return warned({ ...viewOf(user, await allotmentOf(context, { user: user.name, isNamed: true })), token }, warnings);
}

export async function removeUser(
  context: Context,
  principal: Principal,
  name: string,
): Promise<Warned<{ removed: string }>> {
  // An add or a removal that was cut short leaves only an allotment.
  const allotted = Object.keys((await readPolicy(context)).users).find((user) => isSameUser(user, name));
  let removed = allotted ?? name;
  let isLast = false;
  const cancelled = await changeUsers(context, principal, async (users) => {
    if (allotted === undefined) removed = requireUser(users, name).name;
    const others = users.filter((user) => !isSameUser(user.name, name));
    isLast = others.length === 0;
    checkedUsers(context.settings, principal, others);
    await noteRemoval(context, name);
    return others;
  });
  await allot(context, { [removed]: undefined });
  const { schedules, groups } = await leftBehindBy(context, removed);
  const isOpen = isLast && !context.settings.hostProcesses;
  const open = isOpen ? ["no user is left, so everyone whom IAM lets call the API is an admin again"] : [];
  return warned({ removed }, [...open, ...cancelled, ...schedules, ...groups]);
}

/** A group may be declared before its users are added, so these are no refusal. */
export async function unknownUserWarnings(
  context: Context,
  names: string[],
  upcoming: string[] = [],
): Promise<string[]> {
  const users = names.length > 0 ? await readUsers(context) : [];
  const known = [...users.map(({ name }) => name), ...upcoming];
  return names
    .filter((name) => !known.some((user) => isSameUser(user, name)))
    .map((name) => `there is no user ${quote(name)} yet.${suggestion(name, known)}`);
}

function requireUser(users: User[], name: string): User {
  const user = findUser(users, name);
  if (user) return user;
  const known = users.map((each) => each.name);
  throw unknownName("user", name, known, "not-found");
}

async function replaceUser(
  context: Context,
  principal: Principal,
  name: string,
  change: (user: User) => User,
): Promise<{ user: User; warnings: string[] }> {
  let written: User[] = [];
  const warnings = await changeUsers(context, principal, (users) => {
    const user = change(requireUser(users, name));
    written = checkedUsers(context.settings, principal, withUser(users, user), [name]);
    return written;
  });
  return { user: requireUser(written, name), warnings };
}

function iamWarnings({ settings }: Context, { iam }: UserEdit): string[] {
  return settings.hostProcesses && iam?.length ? ["iam has no effect on one machine, where users have tokens"] : [];
}
