import { quote, Refusal } from "../../contract/errors.ts";
import { type Permission, ROLES_WITH, type Role } from "../../contract/schema/role.ts";

/** A principal, or the answer of `whoami`. Somebody who has been removed has no role. */
export interface Who {
  user?: string | null;
  role?: Role;
}

/** A run, a task or a schedule, or its view. One without a user is for admins to change. */
export interface Owned {
  user?: string | null;
}

export function isSameUser(one: string | null | undefined, other: string | null | undefined): boolean {
  return typeof one === "string" && one.toLowerCase() === other?.toLowerCase();
}

/** Whether somebody may call a route with this `permission` and, with `thing`, do so to that. */
export function may({ user, role }: Who, permission: Permission, thing?: Owned): boolean {
  if (role === undefined || !ROLES_WITH[permission]?.includes(role)) return false;
  return !thing || permission === "viewer" || role === "admin" || isSameUser(user, thing.user);
}

/** `users` are those that a group is restricted to, if it is. */
export function mayUseGroup(who: Who, users: string[] | undefined): boolean {
  return users ? [undefined, ...users].some((user) => may(who, "member", { user })) : may(who, "member");
}

export function standingOf({ user, role }: Who): string {
  const name = user ?? "the caller";
  return role ? `${name} is ${role === "admin" ? "an" : "a"} ${role}` : `${name} is no longer a user`;
}

export function requireRole(who: Who, permission: Permission, what = "this"): void {
  if (!may(who, permission))
    throw new Refusal(
      `${what} needs the role ${permission === "peer" ? "peer or member" : permission}, and ${standingOf(who)}`,
      "forbidden",
    );
}

/** `what` names the thing, as in `run 42`. */
export function requireOwner(who: Who, what: string, { user }: Owned): void {
  if (may(who, "member", { user })) return;
  requireRole(who, "member", `changing ${what}`);
  requireRole(who, "admin", `${what} belongs to ${user ?? "no user"}, so changing it`);
}

export function requireGroupUser(who: Who, group: string, users: string[] | undefined): void {
  if (!users || mayUseGroup(who, users)) return;
  const listed = users.slice(0, 12).join(", ") + (users.length > 12 ? ", …" : "");
  requireRole(who, "admin", `group ${quote(group)} is restricted to ${listed}. Using it otherwise`);
}

/** Turns `mine` into the `user` that it stands for. */
export function withMine<T extends { mine?: boolean; user?: string }>(who: Who, filters: T): T {
  if (!filters.mine) return filters;
  if (!who.user) throw new Refusal("mine: the caller has no name");
  if (!isSameUser(who.user, filters.user ?? who.user)) throw new Refusal("give either `mine` or `user`, not both");
  return { ...filters, mine: undefined, user: who.user };
}
