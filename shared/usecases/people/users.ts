import type { IdentityView, UserView } from "../../contract/api/people-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal, suggestion, unknownName } from "../../contract/errors.ts";
import type { NewUser, UserEdit } from "../../contract/schema/user.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { readPolicy } from "../../engine/money/policy.ts";
import { allotmentOf, noteRemoval, readUsers, updateUsers } from "../../engine/people/users.ts";
import { allot } from "../../engine/scheduling/allot.ts";
import { hashToken, newToken } from "../../ports/tokens.ts";
import { type Allotment, named } from "../../rules/money/policy.ts";
import { isSameUser, may } from "../../rules/people/access.ts";
import { callersOf } from "../../rules/people/iam.ts";
import { findUser, identify, type Principal, type User } from "../../rules/people/principal.ts";
import { cancelHosted, noteIfRevoked, termsWarnings, withTerms } from "../hosting/terms.ts";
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
  const user = edited(
    { name, role: "member", tokenHash: token && hashToken(token), createdAt: context.clock.now() },
    edit,
  );
  const add = (users: User[]): User[] => {
    const taken = findUser(users, name);
    if (taken) throw new Refusal(`the user ${quote(taken.name)} exists already; \`user set\` changes one`, "conflict");
    const sorted = [...users, user].sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1));
    return checked(context, principal, sorted, user);
  };
  // The cap comes before the user who is held to it, but not before the checks.
  add(await readUsers(context));
  const allotment = editedAllotment({}, edit);
  await allot(context, name, allotment);
  await updateUsers(context, add);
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
  const { user, warnings } = await replaceUser(context, principal, name, (old) => edited(old, edit));
  const allotment = editedAllotment((await allotmentOf(context, { user: user.name, isNamed: true })) ?? {}, edit);
  await allot(context, user.name, allotment);
  const stopped = edit.role && !may(user, "member") ? (await leftBehindBy(context, user.name)).schedules : [];
  return warned(viewOf(user, allotment), [
    ...iamWarnings(context, edit),
    ...(await termsWarnings(context, user, edit)),
    ...warnings,
    ...stopped,
  ]);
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
  let revoked: User | undefined;
  await updateUsers(context, async (users) => {
    if (allotted === undefined) removed = requireUser(users, name).name;
    const others = users.filter((user) => !isSameUser(user.name, name));
    isLast = others.length === 0;
    checked(context, principal, others);
    await noteRemoval(context, name);
    revoked = (await noteIfRevoked(context, principal, findUser(users, name), undefined)) ?? revoked;
    return others;
  });
  const cancelled = await cancelHosted(context, revoked);
  await allot(context, removed, undefined);
  const { schedules, groups } = await leftBehindBy(context, removed);
  const isOpen = isLast && !context.settings.hostProcesses;
  const open = isOpen ? ["no user is left, so everyone whom IAM lets call the API is an admin again"] : [];
  return warned({ removed }, [...open, ...cancelled, ...schedules, ...groups]);
}

/** A group may be declared before its users are added, so these are no refusal. */
export async function unknownUserWarnings(context: Context, names: string[]): Promise<string[]> {
  const users = names.length > 0 ? await readUsers(context) : [];
  const known = users.map(({ name }) => name);
  return names
    .filter((name) => !findUser(users, name))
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
  let revoked: User | undefined;
  await updateUsers(context, async (users) => {
    const old = requireUser(users, name);
    const user = change(old);
    written = checked(context, principal, users.with(users.indexOf(old), user), user);
    revoked = (await noteIfRevoked(context, principal, old, user)) ?? revoked;
    return written;
  });
  return { user: requireUser(written, name), warnings: await cancelHosted(context, revoked) };
}

function edited(user: User, edit: UserEdit): User {
  const { role = user.role, maxPriority = user.maxPriority, iam = user.iam } = edit;
  return withTerms({ ...user, role, maxPriority: maxPriority ?? undefined, iam: iam?.length ? iam : undefined }, edit);
}

function editedAllotment(old: Allotment, { share = old.share, maxGpus = old.maxGpus }: UserEdit): Allotment {
  return { share: share ?? undefined, maxGpus: maxGpus ?? undefined };
}

function iamWarnings({ settings }: Context, { iam }: UserEdit): string[] {
  return settings.hostProcesses && iam?.length ? ["iam has no effect on one machine, where users have tokens"] : [];
}

/** Refuses a list that is too large, gives one identity to two users, or could leave nobody in charge. */
function checked({ settings }: Context, { caller }: Principal, users: User[], changed?: User): User[] {
  if (Buffer.byteLength(JSON.stringify(users)) > bounds.usersBytes) {
    throw new Refusal(`the users' names and patterns would take over ${bounds.usersBytes / 1024} KB`, "too-large");
  }
  for (const pattern of changed?.iam ?? []) {
    const other = users.find((user) => user !== changed && user.iam?.map(callersOf).includes(callersOf(pattern)));
    if (other) throw new Refusal(`iam: ${pattern} is the user ${quote(other.name)} already`, "conflict");
  }
  // Only the caller is known to be able to sign in. Locally the token in server.json always is.
  if (settings.hostProcesses || identify(users, { arn: caller }, settings.admins)?.role === "admin") return users;
  throw new Refusal(
    `this would leave you (${caller}) without the role admin, and might lock every admin out. ` +
      "First add yourself with `slotwise user add NAME --role admin --iam ARN`, or have another admin do this.",
    "conflict",
  );
}
