import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import { type Allotment, named, without } from "../../rules/money/policy.ts";
import type { Context } from "../context.ts";
import { groupNames } from "../groups/store.ts";
import { updatePolicy } from "../money/policy.ts";
import { dispatchGroups } from "./dispatch.ts";

/** Replaces a user's share and GPU cap, or forgets the user, and starts what may start now. */
export async function allot(context: Context, user: string, allotment: Allotment | undefined): Promise<void> {
  await updatePolicy(context, ({ users }) => {
    if (!allotment) return { users: without(users, user) };
    if (!named(users, user) && Object.keys(users).length >= bounds.users)
      throw new Refusal(`there are ${bounds.users} users already, which is the most`, "too-large");
    return { users: { ...users, [user]: allotment } };
  });
  await dispatchGroups(context, await groupNames(context));
}
