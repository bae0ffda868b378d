import type { TaskView } from "../../contract/api/task-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { NewTask } from "../../contract/schema/task.ts";
import type { Context } from "../../engine/context.ts";
import { ownKey } from "../../engine/runs/idempotency.ts";
import { findTask } from "../../engine/tasks/find.ts";
import { putHints, summaryOf, taskSpecs } from "../../engine/tasks/task.ts";
import { writeTask } from "../../engine/tasks/write.ts";
import { taskIdempotencyKey, taskSpecKey } from "../../ports/keys.ts";
import { drawNumber, Table } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { isSameUser } from "../../rules/people/access.ts";
import { authorOf, type Principal } from "../../rules/people/principal.ts";
import { mergeSpecs } from "../../rules/spec/merge.ts";
import { checkRunnable } from "./check.ts";
import { requireName } from "./names.ts";

/** A task that has no id yet. */
export interface Draft {
  name: string;
  project?: string;
  tags: string[];
  spec: Spec;
}

const keys = new Table<{ id: string; content: string; user?: string }>();

/** A copy keeps its original's project but not its tags: one tagged `prod` would otherwise become the latest. */
export function draftOf(name: string, { project, tags = [], task: _, ...spec }: Spec, original?: Draft): Draft {
  const draft = {
    name,
    project: project ?? original?.project,
    tags: [...new Set(tags)],
    spec: original ? mergeSpecs(original.spec, spec) : spec,
  };
  const bytes = Buffer.byteLength(JSON.stringify(draft.spec));
  if (bytes > bounds.specBytes) {
    throw new Refusal(`the task's spec is ${bytes} bytes; the most is ${bounds.specBytes}`, "too-large");
  }
  return draft;
}

/** Leaves out the caller's variables, which differ from shell to shell while the task stays the same. */
export function contentOf({ name, project, tags, spec }: Draft): string {
  return hashOf({ name, project, tags: tags.toSorted(), spec: { ...spec, caller: spec.caller?.cwd } });
}

export async function addTask(
  context: Context,
  principal: Principal,
  { name, cause, ...spec }: NewTask,
  key?: string,
): Promise<TaskView> {
  const draft = draftOf(name, spec, spec.task === undefined ? undefined : await findTask(context, spec.task));
  await requireName(context, principal, name);
  await checkRunnable(context, principal, draft.spec);
  return saveTask(context, principal, draft, { key, cause });
}

export async function saveTask(
  context: Context,
  principal: Principal,
  draft: Draft,
  { key, cause }: { key?: string; cause?: string } = {},
): Promise<TaskView> {
  const { spec, ...labels } = draft;
  const content = contentOf(draft);
  const id = await drawTaskId(context, principal, content, key);
  await Promise.all([taskSpecs.putIfAbsent(context, taskSpecKey(id), spec), putHints(context, id, labels)]);
  const fresh = {
    id,
    ...labels,
    archived: false,
    author: authorOf(principal),
    createdAt: context.clock.now(),
    content,
  };
  const change = { task: fresh, saved: true, addedTags: labels.tags };
  const task = await writeTask(context, id, (stored) => (stored ? undefined : change), cause);
  return { ...summaryOf(task), spec };
}

async function drawTaskId(
  context: Context,
  principal: Principal,
  content: string,
  key: string | undefined,
): Promise<string> {
  // They may have sent it before they were added as a user. Format 1 did not store whose it was.
  const earlier =
    principal.isNamed && key !== undefined ? (await keys.get(context, taskIdempotencyKey(key)))?.value : undefined;
  if (earlier?.content === content && isSameUser(earlier.user ?? principal.user, principal.user)) return earlier.id;
  const id = `t-${await drawNumber(context, "tasks")}`;
  if (key === undefined) return id;
  const { value } = await keys.putIfAbsent(context, taskIdempotencyKey(ownKey(principal, key)), {
    id,
    content,
    user: principal.user,
  });
  if (value.content === content) return value.id;
  throw new Refusal(`the key ${quote(key)} was already used for ${value.id}, which is another task`, "conflict");
}
