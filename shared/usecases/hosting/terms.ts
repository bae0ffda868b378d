import { quote, Refusal } from "../../contract/errors.ts";
import type { UserEdit } from "../../contract/schema/user.ts";
import { counted } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { noteRevocation, revoke } from "../../engine/hosting/revoke.ts";
import { readLedger } from "../../engine/scheduling/ledger.ts";
import { findTask } from "../../engine/tasks/find.ts";
import { obstacleToHosting } from "../../rules/hosting/offer.ts";
import { losesHosting } from "../../rules/hosting/revocation.ts";
import type { Principal, User } from "../../rules/people/principal.ts";

// What a change to a user means for the jobs that their own scheduler sends here.

/** `user` has its new role already. Approvals go with the role peer, so none comes back unasked. */
export function withTerms(user: User, edit: UserEdit): User {
  const isPeer = user.role === "peer";
  const { tasks = isPeer ? user.tasks : null, mayRead = isPeer && user.mayRead, group = user.group } = edit;
  if (!isPeer && (tasks?.length || mayRead))
    throw new Refusal(`${mayRead ? "mayRead" : "tasks"}: this is only for the role peer, not ${user.role}`);
  if (tasks?.length && !group) throw new Refusal("group: a peer's tasks need a group to run in");
  const approved = tasks?.length ? [...new Set(tasks)] : undefined;
  return { ...user, tasks: approved, group: group ?? undefined, mayRead: mayRead || undefined };
}

/** A peer may be added before its tasks and its group are, so these are no refusal. */
export async function termsWarnings(context: Context, user: User, { role, tasks, group }: UserEdit): Promise<string[]> {
  const warnings = (await Promise.all((tasks ?? []).map((task) => taskWarning(context, task)))).flat();
  if (group && !(await readLedger(context, "group", group))) warnings.push(`there is no group ${quote(group)} yet`);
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

/** Comes before the user is written. It gives them as they were, if they lose their hosted runs. */
export async function noteIfRevoked(
  context: Context,
  { user, caller }: Principal,
  was: User | undefined,
  now: User | undefined,
): Promise<User | undefined> {
  if (!was || !losesHosting(was, now)) return undefined;
  await noteRevocation(context, was, user ?? caller);
  return was;
}

/** Comes after, and gives the warning. The user has been changed by then, so a failure is left to the reconciler. */
export async function cancelHosted(context: Context, was: User | undefined): Promise<string[]> {
  if (!was) return [];
  const sent = `that the scheduler of ${was.name} sent here`;
  return revoke(context, was).then(
    (runs) => (runs > 0 ? [`cancelling ${counted(runs, "run")} ${sent}`] : []),
    () => [`any runs ${sent} will be cancelled within a minute or two`],
  );
}
