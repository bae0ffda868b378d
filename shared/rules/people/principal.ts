import type { Role } from "../../contract/schema/role.ts";
import { isSameUser } from "./access.ts";
import { callersOf, closenessOf, nameInArn, personInArn } from "./iam.ts";

/** What an admin has settled for the jobs that somebody's own scheduler sends here. */
interface Terms {
  tasks?: string[];
  group?: string;
  mayRead?: boolean;
}

/** A share and a GPU cap are in the policy, where the scheduler reads them. */
export interface User extends Terms {
  name: string;
  role: Role;
  maxPriority?: number;
  iam?: string[];
  tokenHash?: string;
  createdAt: number;
}

/** What a request has shown of its sender. `login` is the scheduler's own, for the token in server.json. */
export type Credentials = { arn: string | undefined } | { tokenHash: string } | { login: string };

/** What a stored change, task or schedule keeps of its principal, to look their rights up when it acts. */
export interface Author {
  user?: string;
  /** They had been added as a user, and so lose their rights if they are removed. */
  isNamed?: boolean;
  /** An admin whatever the list of users says: by the token in server.json, or the construct's `admins`. */
  isBuiltIn?: boolean;
}

/** Who acts, with their rights at this moment. */
export interface Principal extends Author, Terms {
  /** Absent for an author who has been removed since. */
  role?: Role;
  maxPriority?: number;
  /** The ARN, login or part of Slotwise that asked. */
  caller?: string;
}

/** Slotwise itself: retention, and what a deployment declares. */
export const SYSTEM: Principal = { role: "admin", isBuiltIn: true };

/** Whoever starts or stops an execution by hand. Step Functions does not tell an execution who that was. */
export const CONSOLE = "console";

export function findUser(users: User[], name: string | undefined): User | undefined {
  return users.find((user) => isSameUser(user.name, name));
}

export function authorOf({ user, isNamed, isBuiltIn }: Principal): Author | undefined {
  return user === undefined ? undefined : { user, isNamed, isBuiltIn };
}

/** An author who was never added acted as an admin, and stays one until a user of that name is. */
export function principalFor(users: User[], { user, isNamed, isBuiltIn }: Author): Principal {
  const found = findUser(users, user);
  if (!found) return isNamed && !isBuiltIn ? { user, isNamed } : { user, isBuiltIn, role: "admin" };
  const { name, role, maxPriority, tasks, group, mayRead } = found;
  return { user: name, isNamed: true, isBuiltIn, role: isBuiltIn ? "admin" : role, maxPriority, tasks, group, mayRead };
}

/** Undefined for a stranger. `admins` are the patterns of ARNs that the deployment always lets in. */
export function identify(users: User[], credentials: Credentials, admins: string[] = []): Principal | undefined {
  if ("login" in credentials) {
    return { ...principalFor(users, { user: credentials.login, isBuiltIn: true }), caller: credentials.login };
  }
  if ("tokenHash" in credentials) {
    const user = users.find(({ tokenHash }) => tokenHash === credentials.tokenHash)?.name;
    return user === undefined ? undefined : { ...principalFor(users, { user }), caller: user };
  }
  const { arn } = credentials;
  if (arn === undefined) return users.length === 0 ? { role: "admin" } : undefined;
  const matched = userWithArn(users, arn);
  const isBuiltIn = admins.some((pattern) => closenessOf(pattern, arn) !== undefined) || undefined;
  if (!matched && !isBuiltIn && users.length > 0) return undefined;
  // A pattern for guests or members may match an admin's session too, which must not act as those.
  const name = isBuiltIn && matched?.role !== "admin" ? undefined : matched?.name;
  return { ...principalFor(users, { user: name ?? nameInArn(arn), isBuiltIn }), caller: arn };
}

/**
 * Another account's scheduler. It is never an admin for want of users, or by a pattern that was meant for the team:
 * it is only the user who has its very role.
 */
export function identifyPartner(users: User[], arn: string, role: string): Principal | undefined {
  const user = users.find(({ iam }) => iam?.some((pattern) => callersOf(pattern) === callersOf(role)))?.name;
  return user === undefined ? undefined : { ...principalFor(users, { user }), caller: arn };
}

/** The closest match wins: a whole ARN, then a user's own name, then the pattern that spells out the most. */
function userWithArn(users: User[], arn: string): User | undefined {
  const person = personInArn(arn);
  const matches = users.flatMap((user) => {
    const byName = isSameUser(user.name, person) ? arn.length - 0.5 : undefined;
    const scores = user.iam?.map((pattern) => closenessOf(pattern, arn)) ?? [byName];
    return scores.flatMap((score) => (score === undefined ? [] : { user, score }));
  });
  return matches.sort((a, b) => b.score - a.score)[0]?.user;
}
