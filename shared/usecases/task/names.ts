import { quote } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { latestTask } from "../../engine/tasks/find.ts";
import { pageOfTasks } from "../../engine/tasks/task.ts";
import { may, requireOwner } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";

/** A name stands for the newest task so named, so taking somebody's name would change what their schedules run. */
export async function requireName(context: Context, principal: Principal, name: string): Promise<void> {
  const latest = may(principal, "admin") ? undefined : await latestTask(context, { name });
  if (!latest) return;
  // An admin, or a resolver, may have saved a version on top of theirs.
  const { found } = await pageOfTasks(context, { name }, { limit: 200 });
  if (found.some(({ archived, author = {} }) => !archived && may(principal, "member", author))) return;
  requireOwner(principal, `the task name ${quote(name)}`, latest.author ?? {});
}
