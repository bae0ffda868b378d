import type { Client } from "../client/index.ts";
import type { Owned } from "../shared/rules/people/access.ts";

/** Whether a column of owners tells anything. To one person with no users, it does not. */
export async function ownersMatter(client: Client, listed: Owned[]): Promise<boolean> {
  const owners = new Set(listed.flatMap(({ user }) => user ?? []));
  if (owners.size !== 1) return owners.size > 1;
  return (await client.whoami()).hasUsers;
}

/** For text: a run, task or schedule without its owner, where that tells nothing. */
export async function withOwnerIfItMatters<T extends Owned>(client: Client, owned: T): Promise<T> {
  return (await ownersMatter(client, [owned])) ? owned : { ...owned, user: null };
}
