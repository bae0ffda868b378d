import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { UserEdit } from "../../contract/schema/user.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Allotment } from "../money/policy.ts";
import { within } from "../spec/check.ts";
import { isSameUser } from "./access.ts";
import { callersOf } from "./iam.ts";
import { findUser, identify, type Principal, type User } from "./principal.ts";

export function editedUser(user: User, edit: UserEdit): User {
  const { role = user.role, maxPriority = user.maxPriority, iam = user.iam } = edit;
  return withTerms({ ...user, role, maxPriority: maxPriority ?? undefined, iam: iam?.length ? iam : undefined }, edit);
}

/** `user` has its new role already. Approvals go with the role peer, so none comes back unasked. */
function withTerms(user: User, edit: UserEdit): User {
  const isPeer = user.role === "peer";
  const { tasks = isPeer ? user.tasks : null, mayRead = isPeer && user.mayRead, group = user.group } = edit;
  if (!isPeer && (tasks?.length || mayRead))
    throw new Refusal(`${mayRead ? "mayRead" : "tasks"}: this is only for the role peer, not ${user.role}`);
  if (tasks?.length && !group) throw new Refusal("group: a peer's tasks need a group to run in");
  const approved = tasks?.length ? [...new Set(tasks)] : undefined;
  return { ...user, tasks: approved, group: group ?? undefined, mayRead: mayRead || undefined };
}

export function editedAllotment(old: Allotment, { share = old.share, maxGpus = old.maxGpus }: UserEdit): Allotment {
  return { share: share ?? undefined, maxGpus: maxGpus ?? undefined };
}

export function newUser(name: string, edit: UserEdit, createdAt: number): User {
  return editedUser({ name, role: "member", createdAt }, edit);
}

/** Adds the user, or replaces the one of that name. */
export function withUser(users: User[], user: User): User[] {
  const others = users.filter(({ name }) => !isSameUser(name, user.name));
  return [...others, user].sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1));
}

/** Adds or edits each. Only the whole result has to hold, so that two users can swap a role or an identity. */
export function withDeclaredUsers(users: User[], edits: Record<string, UserEdit>, now: number): User[] {
  const names = Object.keys(edits);
  let all = users;
  for (const [name, edit] of Object.entries(edits)) {
    const twin = names.find((other) => other !== name && isSameUser(other, name));
    if (twin) throw new Refusal(`${quote(name)} and ${quote(twin)} are the same user`);
    const old = findUser(users, name);
    all = withUser(
      all,
      within(name, () => (old ? editedUser(old, edit) : newUser(name, edit, now))),
    );
  }
  return all;
}

/** Refuses a list that is too large, gives one identity to two users, or could leave nobody in charge. */
export function checkedUsers(
  { hostProcesses, admins = [] }: Pick<Settings, "hostProcesses" | "admins">,
  { caller, isBuiltIn }: Principal,
  users: User[],
  changed: string[] = [],
): User[] {
  if (Buffer.byteLength(JSON.stringify(users)) > bounds.usersBytes) {
    throw new Refusal(`the users' names and patterns would take over ${bounds.usersBytes / 1024} KB`, "too-large");
  }
  for (const name of changed) checkIdentities(users, findUser(users, name));
  // The token in server.json can always sign in.
  if (hostProcesses) return users;
  // A deployment has no caller. It can be run again, so any admin will do.
  if (isBuiltIn && caller === undefined) {
    if (admins.length > 0 || users.some(({ role }) => role === "admin")) return users;
    throw new Refusal("this would lock every admin out. Give one of the users the role admin, or set `admins`.");
  }
  // Only the caller is known to be able to sign in.
  if (identify(users, { arn: caller }, admins)?.role === "admin") return users;
  throw new Refusal(
    `this would leave you (${caller}) without the role admin, and might lock every admin out. ` +
      "First add yourself with `slotwise user add NAME --role admin --iam ARN`, or have another admin do this.",
    "conflict",
  );
}

function checkIdentities(users: User[], changed: User | undefined): void {
  for (const pattern of changed?.iam ?? []) {
    const other = users.find((user) => user !== changed && user.iam?.map(callersOf).includes(callersOf(pattern)));
    if (other) throw new Refusal(`iam: ${pattern} is the user ${quote(other.name)} already`, "conflict");
  }
}
