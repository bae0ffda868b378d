import { quote, Refusal } from "../../contract/errors.ts";
import type { Declarations } from "../../contract/schema/apply.ts";
import type { UserEdit } from "../../contract/schema/user.ts";
import { counted } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { liveHosted } from "../../engine/hosting/live.ts";
import { noteRevocation, revoke } from "../../engine/hosting/revoke.ts";
import { updateUsers } from "../../engine/people/users.ts";
import { readLedger } from "../../engine/scheduling/ledger.ts";
import { findTask } from "../../engine/tasks/find.ts";
import { obstacleToHosting } from "../../rules/hosting/offer.ts";
import { losesHosting } from "../../rules/hosting/revocation.ts";
import { findUser, type Principal, type User } from "../../rules/people/principal.ts";

// What a change to a user means for the jobs that their own scheduler sends here.

/** A peer may be added before its tasks and its group are, so these are no refusal. */
export async function termsWarnings(
  context: Context,
  user: User,
  { role, tasks, group }: UserEdit,
  upcoming: Pick<Declarations, "tasks" | "groups"> = {},
): Promise<string[]> {
  const saved = (tasks ?? []).filter((task) => !Object.hasOwn(upcoming.tasks ?? {}, task));
  const warnings = (await Promise.all(saved.map((task) => taskWarning(context, task)))).flat();
  if (group && !Object.hasOwn(upcoming.groups ?? {}, group) && !(await readLedger(context, "group", group)))
    warnings.push(`there is no group ${quote(group)} yet`);
  if (role === "peer" && !user.iam && !context.settings.hostProcesses)
    warnings.push("a partner signs in as a session of an IAM role, which only `--iam ARN` matches");
  return warnings;
}

async function taskWarning(context: Context, name: string): Promise<string[]> {
  try {
    const field = obstacleToHosting((await findTask(context, name)).spec);
    return field ? [`task ${quote(name)} has \`${field}\`, so it cannot be a party`] : [];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [`there is no task ${quote(name)} yet, and whatever a member saves under that name will be approved`];
  }
}

/** The one way to write the users. It cancels the hosted runs of those who lose them, and warns of that. */
export async function changeUsers(
  context: Context,
  { user, caller }: Principal,
  change: (users: User[]) => User[] | Promise<User[]>,
): Promise<string[]> {
  // A try that seemed to lose its write may have made it, so those of every try count.
  const revoked = new Map<string, User>();
  await updateUsers(context, async (users) => {
    const changed = await change(users);
    for (const was of users.filter((each) => losesHosting(each, findUser(changed, each.name)))) {
      await noteRevocation(context, was, user ?? caller);
      revoked.set(was.name, was);
    }
    return changed;
  });
  const warnings: string[] = [];
  for (const was of revoked.values()) {
    // The users have been changed by now, so a failure is left to the reconciler.
    const runs = await revoke(context, was).catch(() => undefined);
    if (runs === undefined) warnings.push(`any runs ${sentBy(was)} will be cancelled within a minute or two`);
    else warnings.push(...cancelWarning(was, runs));
  }
  return warnings;
}

/** The warning that `changeUsers` would give. */
export async function revocationWarnings(context: Context, was: User, now: User): Promise<string[]> {
  let runs = 0;
  if (losesHosting(was, now)) for await (const _ of liveHosted(context, was.name)) runs++;
  return cancelWarning(was, runs);
}

function cancelWarning(user: User, runs: number): string[] {
  return runs > 0 ? [`this cancels ${counted(runs, "run")} ${sentBy(user)}`] : [];
}

function sentBy({ name }: User): string {
  return `that the scheduler of ${name} sent here`;
}
