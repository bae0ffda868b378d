import type { Client } from "../client/index.ts";
import type { Owned } from "../shared/rules/people/access.ts";

/** Whether a column of owners tells anything. To one person with no users, it does not. */
export async function ownersMatter(client: Client, listed: Owned[]): Promise<boolean> {
  const owners = new Set(listed.flatMap(({ user }) => user ?? []));
  if (owners.size !== 1) return owners.size > 1;
  return (await client.whoami()).hasUsers;
}
