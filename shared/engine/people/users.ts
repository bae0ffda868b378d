import { Refusal } from "../../contract/errors.ts";
import { formerUserKey, USERS } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import type { Allotment } from "../../rules/money/policy.ts";
import { isSameUser } from "../../rules/people/access.ts";
import { closenessOf } from "../../rules/people/iam.ts";
import {
  type Author,
  CONSOLE,
  type Credentials,
  identify,
  identifyPartner,
  type Principal,
  principalFor,
  SYSTEM,
  type User,
} from "../../rules/people/principal.ts";
import { readPolicy } from "../money/policy.ts";

/** All in one item, so that a request reads once, and one write can keep names apart and an admin in place. */
const directory = new Table<User[]>();

const formerUsers = new Table<true>();

export async function readUsers(ports: TablePorts): Promise<User[]> {
  return (await directory.get(ports, USERS))?.value ?? [];
}

/** `change` may refuse, and then nothing is written. */
export async function updateUsers(
  ports: TablePorts,
  change: (users: User[]) => User[] | Promise<User[]>,
): Promise<void> {
  await directory.update(ports, USERS, (users = []) => change(users));
}

export async function authenticate(ports: TablePorts, credentials: Credentials): Promise<Principal> {
  const [users, { admins, partners }] = [await readUsers(ports), ports.settings];
  const arn = ("arn" in credentials && credentials.arn) || "";
  const partner = partners?.find((role) => closenessOf(role, arn) !== undefined);
  const principal = partner ? identifyPartner(users, arn, partner) : identify(users, credentials, admins);
  if (principal) return principal;
  if (!("arn" in credentials)) throw unknownToken();
  if (partner) {
    const command = `slotwise user add NAME --role peer --iam ${partner}`;
    throw new Refusal(`this role is not a user here yet. An admin adds it with \`${command}\`.`, "forbidden");
  }
  throw new Refusal(
    `${credentials.arn ?? "the caller"} is not a user here, and every request needs the role viewer at least. ` +
      "An admin adds one with `slotwise user add NAME --iam ARN`.",
    "forbidden",
  );
}

export function unknownToken(): Refusal {
  return new Refusal(
    "The token is missing, unknown or removed. Send `Authorization: Bearer TOKEN` with a user's token, " +
      "or with the one from server.json in the home folder.",
    "unauthenticated",
  );
}

/** An author's rights as they are now. What has no author is Slotwise's own. */
export async function actAs(ports: TablePorts, author: Author | undefined): Promise<Principal> {
  if (!author) return SYSTEM;
  const users = await readUsers(ports);
  const principal = principalFor(users, author);
  if (principal.isNamed || principal.isBuiltIn || users.length === 0) return principal;
  // What they saved before they were added must not get an admin's rights back when they are removed.
  const wasRemoved = await formerUsers.get(ports, formerUserKey(author.user ?? ""));
  return wasRemoved ? principalFor(users, { ...author, isNamed: true }) : principal;
}

/** Comes before the removal, and means nothing while the user exists. */
export function noteRemoval(ports: TablePorts, name: string): Promise<void> {
  return formerUsers.put(ports, formerUserKey(name), true);
}

/** An admin, unless a user of that name has been added. */
export async function actAsConsole(ports: TablePorts): Promise<Principal> {
  return { ...principalFor(await readUsers(ports), { user: CONSOLE }), caller: CONSOLE };
}

export async function allotmentOf(ports: TablePorts, { user, isNamed }: Author): Promise<Allotment | undefined> {
  if (!isNamed) return undefined;
  return Object.entries((await readPolicy(ports)).users).find(([name]) => isSameUser(name, user))?.[1];
}
