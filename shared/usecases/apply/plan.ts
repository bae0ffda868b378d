import type { ApplyReport, Outcome } from "../../contract/api/schedule-views.ts";
import type { GroupView } from "../../contract/api/views.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Declarations } from "../../contract/schema/apply.ts";
import { DEFAULT_GROUP, type GroupEdit } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Context } from "../../engine/context.ts";
import type { Upcoming } from "../../engine/groups/admission-context.ts";
import { findTask, latestTask } from "../../engine/tasks/find.ts";
import { may, requireRole } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { isMap } from "../../rules/spec/merge.ts";
import { checkGroupEdit, listGroups, setGroup } from "../group.ts";
import { checkLimitEdit, listLimits, setLimit } from "../limit.ts";
import { checkSchedule, saveSchedule } from "../schedule/define.ts";
import { checkRunnable } from "../task/check.ts";
import { requireName } from "../task/names.ts";
import { contentOf, type Draft, draftOf, saveTask } from "../task/save.ts";

export type Declared<K extends keyof Declarations> = NonNullable<Declarations[K]>;

/** One checked declaration, and the write that it needs, if any. */
export interface Planned {
  change: ApplyReport["changes"][number];
  write?: () => Promise<{ id?: string }>;
}

/** Says which declaration a refusal is about. */
export async function checking<T>(path: string, check: () => T | Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(`${path}: ${error.message}`, error.kind === "not-found" ? "invalid" : error.kind);
  }
}

/** Plans each declaration of a kind in turn. */
async function planEach<T>(
  kind: Planned["change"]["kind"],
  declared: Record<string, T>,
  plan: (name: string, value: T) => Promise<{ outcome: Outcome; id?: string; write?: Planned["write"] }>,
): Promise<Planned[]> {
  const planned: Planned[] = [];
  for (const [name, value] of Object.entries(declared)) {
    const { write, ...change } = await checking(`${kind}s.${name}`, () => plan(name, value));
    planned.push({ change: { kind, name, ...change }, write });
  }
  return planned;
}

export async function planLimits(
  context: Context,
  principal: Principal,
  limits: Declared<"limits">,
  groups: string[],
): Promise<Planned[]> {
  const existing = await listLimits(context);
  return planEach("limit", limits, async (name, edit) => {
    await checkLimitEdit(context, edit, groups);
    const limit = existing.find((other) => other.name === name);
    if (limit?.size === edit.size && String(edit.gpusOf ?? limit.gpusOf) === String(limit.gpusOf))
      return { outcome: "unchanged" };
    requireRole(principal, "admin", "changing a limit");
    return { outcome: limit ? "updated" : "created", write: () => setLimit(context, name, edit).then(() => ({})) };
  });
}

export async function planGroups(
  context: Context,
  principal: Principal,
  groups: Declared<"groups">,
  upcomingPeers: string[],
): Promise<Planned[]> {
  const existing = await listGroups(context);
  return planEach("group", groups, async (name, edit) => {
    await checkGroupEdit(context, name, edit, upcomingPeers);
    const group = existing.find((other) => other.name === name);
    const write: Planned["write"] = () => setGroup(context, name, edit).then(() => ({}));
    if (!group || !leavesAlone(edit, group)) {
      requireRole(principal, "admin", "changing a group");
      return { outcome: group ? "updated" : "created", write };
    }
    // The default group's size follows the machine until somebody sets it.
    return { outcome: "unchanged", write: name === DEFAULT_GROUP && may(principal, "admin") ? write : undefined };
  });
}

function leavesAlone({ parallel, users, overflow, ...edit }: GroupEdit, group: GroupView): boolean {
  const sameSize = parallel === undefined || (parallel || bounds.holders) === (group.parallel || bounds.holders);
  const isSame = (wanted: string[] | null | undefined, current: string[] = []): boolean =>
    wanted === undefined || String([...new Set(wanted)]) === String(current);
  return sameSize && isSame(users, group.users) && isSame(overflow, group.overflow) && alreadyHolds(group, edit);
}

/** In an edit, null stands for "not set". */
function alreadyHolds(current: unknown, wanted: unknown): boolean {
  if (!isMap(wanted)) return wanted === undefined || (current ?? null) === wanted;
  const fieldOf = (key: string): unknown => (isMap(current) && Object.hasOwn(current, key) ? current[key] : undefined);
  return Object.entries(wanted).every(([key, value]) => alreadyHolds(fieldOf(key), value));
}

export async function planTasks(
  context: Context,
  principal: Principal,
  tasks: Declared<"tasks">,
  upcoming: Upcoming,
): Promise<{ planned: Planned[]; specs: Map<string, Spec> }> {
  const drafts = new Map<string, Draft>();
  const originalOf = async (name: string): Promise<Draft> => {
    const above = drafts.get(name);
    if (!above && Object.hasOwn(tasks, name)) throw new Refusal(`task: declare ${name} above the tasks that copy it`);
    return above ?? findTask(context, name);
  };
  const planned = await planEach("task", tasks, async (name, spec) => {
    const draft = draftOf(name, spec, spec.task === undefined ? undefined : await originalOf(spec.task));
    drafts.set(name, draft);
    const latest = await latestTask(context, { name });
    if (latest?.content === contentOf(draft)) return { outcome: "unchanged", id: latest.id };
    await requireName(context, principal, name);
    await checkRunnable(context, principal, draft.spec, upcoming);
    return {
      outcome: latest ? "updated" : "created",
      write: () => saveTask(context, principal, draft).then(({ id }) => ({ id })),
    };
  });
  return { planned, specs: new Map([...drafts].map(([name, { spec }]) => [name, spec])) };
}

export function planSchedules(
  context: Context,
  principal: Principal,
  schedules: Declared<"schedules">,
  upcoming: Parameters<typeof checkSchedule>[4],
): Promise<Planned[]> {
  return planEach("schedule", schedules, async (name, definition) => {
    const outcome = await checkSchedule(context, principal, name, definition, upcoming);
    if (outcome === "unchanged") return { outcome };
    return { outcome, write: () => saveSchedule(context, principal, name, definition).then(() => ({})) };
  });
}
