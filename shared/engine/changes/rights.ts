import { Refusal } from "../../contract/errors.ts";
import { isEnded, isFailure, isSuccess } from "../../contract/schema/status.ts";
import { may, requireGroupUser, requireOwner, requireRole } from "../../rules/people/access.ts";
import { checkPriority } from "../../rules/people/limits.ts";
import type { Principal } from "../../rules/people/principal.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import type { Context } from "../context.ts";
import { readSettings } from "../groups/store.ts";
import { outsideChildrenOf } from "../runs/edges.ts";
import { isRun, readEntries, readEntry } from "../runs/store.ts";
import type { Action } from "./change.ts";

export function mayChange(principal: Principal, entry: Entry): boolean {
  return may(principal, "member", { user: userOf(entry) });
}

/** Refuses a change that names what its principal may not change. */
export async function requireRights(
  context: Context,
  principal: Principal,
  action: Action,
  named: Entry[],
): Promise<void> {
  for (const entry of named) requireOwner(principal, `${entry.kind} ${entry.id}`, { user: userOf(entry) });
  if (action.kind !== "rerun") return;
  const guard = rerunGuard(context, principal, action.force);
  for (const entry of named) await guard(entry);
}

/** Whether a run that is left alone is one that the action is for, and so is worth counting. */
export function isFor(action: Action, run: Run): boolean {
  switch (action.kind) {
    case "cancel":
      return !isEnded(run.status);
    case "hold":
      return !isEnded(run.status) && !openAttempt(run);
    case "release":
      return run.held;
    case "requeue":
      return openAttempt(run) !== undefined;
    case "rerun":
      return isFailure(run.status) || (action.force && (isSuccess(run.status) || openAttempt(run) !== undefined));
    default:
      return true;
  }
}

/** A rerun spreads to what comes after a run, so the principal needs rights to that as well. */
export function rerunGuard(context: Context, principal: Principal, force: boolean): (entry: Entry) => Promise<void> {
  const checks = new Map<string, Promise<void>>();
  const once = (key: string, check: () => Promise<void>): Promise<void> => {
    const checked = checks.get(key) ?? check();
    checks.set(key, checked);
    return checked;
  };
  const checkGroup = (group: string): Promise<void> =>
    once(`group ${group}`, async () =>
      requireGroupUser(principal, group, (await readSettings(context, [group])).of(group).users),
    );

  return async (entry) => {
    if (entry.hosted)
      throw new Refusal(`run ${entry.id} is a peer's job, which only its initiator can run again`, "conflict");
    if (entry.kind === "run") checkPriority(principal, entry.given);
    if (may(principal, "admin")) return;
    const root = rootOf(entry.id);
    if (entry.kind === "run") await checkGroup(groupOf(entry.given));
    await once(`steps ${root}`, async () => {
      const submission = entry.id === root ? entry : (await readEntry(context, root))?.value;
      for (const group of submission?.kind === "pipeline" ? submission.groups : []) await checkGroup(group);
    });
    if (force && (entry.kind !== "run" || isSuccess(entry.status)))
      await once(`after ${root}`, () => checkDownstream(context, principal, root));
  };
}

/** What has started on a result is stopped and run again when that result is replaced. */
async function checkDownstream(context: Context, principal: Principal, root: string): Promise<void> {
  const roots = new Set([root]);
  for (const each of roots) {
    for (const { value } of (await readEntries(context, await outsideChildrenOf(context, each))).filter(isRun)) {
      if (value.attempts.length === 0) continue;
      const whose = `run ${value.id} of ${userOf(value) ?? "no user"} comes after ${root} and would run again`;
      if (!mayChange(principal, value)) requireRole(principal, "admin", `${whose}, so a forced rerun`);
      roots.add(rootOf(value.id));
    }
  }
}
