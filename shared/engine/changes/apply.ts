import type { ChangeView } from "../../contract/api/views.ts";
import { messageOf, Refusal } from "../../contract/errors.ts";
import type { ChangeRequest, RunEdit, Selection } from "../../contract/schema/change.ts";
import { DEFAULT_GROUP } from "../../contract/schema/group.ts";
import { changeKey } from "../../ports/keys.ts";
import { drawNumber } from "../../ports/table.ts";
import { authorOf, type Principal } from "../../rules/people/principal.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setsAround } from "../../rules/runs/id.ts";
import { openAttempt } from "../../rules/runs/run.ts";
import { namesOf, type Plan } from "../../rules/sets/plan.ts";
import { type RunSet, sweepStepIds } from "../../rules/sets/set.ts";
import { within } from "../../rules/spec/check.ts";
import { stepSpec } from "../../rules/spec/steps.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { requireGroup } from "../groups/store.ts";
import { mark } from "../markers.ts";
import { commitSet } from "../runs/commit.ts";
import { findEntries } from "../runs/find.ts";
import { claimChangeKey, readKey } from "../runs/idempotency.ts";
import { readEntries } from "../runs/store.ts";
import { runsOf } from "../runs/traverse.ts";
import { readPlan } from "../sets/plans.ts";
import { type Action, type Change, changes, viewOfChange } from "./change.ts";
import { checkEditedFields, editorFor } from "./edit.ts";
import { requireRights } from "./rights.ts";
import { workOff } from "./work.ts";

/** Checks and stores a change, does as much of it as a request may, and leaves the rest to the reconciler. */
export async function applyChange(
  context: Context,
  principal: Principal,
  { ids, ...filters }: Selection,
  action: Action,
  once?: { key: string; request: ChangeRequest },
): Promise<ChangeView> {
  const selection = { ...filters, ids: ids && [...new Set(ids)] };
  // A key is claimed after the checks, so a repeat has passed them. What it names may have been cleaned since.
  const isRepeat = once !== undefined && (await readKey(context, once.key)) !== undefined;
  if (selection.group !== undefined && !isRepeat) await requireGroup(context, selection.group);
  const named = isRepeat
    ? (await readEntries(context, selection.ids ?? [])).map(({ value }) => value)
    : await findEntries(context, selection.ids ?? []);
  if (!isRepeat) await requireRights(context, principal, action, named);
  if (action.kind === "edit") for (const entry of named) await prepareEdit(context, principal, entry, action);

  const number = await (once ? claimChangeKey(context, once.key, once.request) : drawNumber(context, "changes"));
  const work = { kind: "change", id: String(number) } as const;
  const change: Change = {
    number,
    createdAt: context.clock.now(),
    selection,
    action,
    author: authorOf(principal),
    caller: principal.caller,
    key: once?.key,
    done: false,
    changed: 0,
    unchanged: 0,
    notes: [],
  };
  await mark(context, work);
  const stored = await changes.putIfAbsent(context, changeKey(number), change);
  const result = await workOff(context, stored).catch((error: unknown) => {
    context.log.warn(`change ${number}: the reconciler takes over: ${messageOf(error)}`);
    return change;
  });
  if (!result.done) await continueLater(context, work);

  // Asking to cancel or rerun what is already so is no error. A hold, edit or requeue that finds its run otherwise is.
  const [note] = result.notes;
  if (note && named.length === 1 && named[0]?.kind === "run" && ["hold", "edit", "requeue"].includes(action.kind)) {
    throw new Refusal(`run ${note.id}: ${note.reason}`, "conflict");
  }
  return viewOfChange(result);
}

/** Tries the edit on every run that it would reach, so that a bad one changes nothing. Then tells the sets. */
async function prepareEdit(context: Context, principal: Principal, entry: Entry, edit: RunEdit): Promise<void> {
  checkEditedFields(edit);
  const editor = editorFor(context, principal, edit);
  for await (const { run } of runsOf(context, entry)) {
    if (openAttempt(run)) continue;
    await editor(structuredClone(run), context.clock.now()).catch((error: unknown) =>
      within(entry.kind === "run" ? undefined : `run ${run.id}`, () => {
        throw error;
      }),
    );
  }

  const { set: given = {}, unset = [] } = edit;

  const inner = entry.kind === "run" ? [] : sweepStepIds(entry);
  const moved = unset.includes("group") ? DEFAULT_GROUP : undefined;
  const group = given.group ?? moved;
  for (const id of group === undefined ? [] : [...setsAround(entry.id), ...inner]) {
    await commitSet(context, id, (set) => Object.assign(set, { groups: [...new Set([...set.groups, group])] }));
  }
  if (entry.kind === "run") return;
  const plan = unset.includes("name") ? await readPlan(context, entry.id) : undefined;
  for (const id of [entry.id, ...inner]) {
    await commitSet(context, id, (set) => {
      if (group !== undefined) set.groups = [...new Set([group, ...set.groups])];
      // What is unset goes first, as it does for the runs.
      if (unset.includes("project")) set.project = undefined;
      if (unset.includes("tags")) set.tags = [];
      Object.assign(set, { project: given.project ?? set.project, tags: given.tags ?? set.tags });
      if (id !== entry.id) return;
      if (unset.includes("notify")) set.notify = undefined;
      if (plan) Object.assign(set, unnamed(plan, set));
      if (given.name !== undefined) Object.assign(set, namesOf(given));
      set.notify = given.notify ?? set.notify;
    });
  }
}

/** What a set is called once it has no name of its own. */
function unnamed({ spec, steps }: Plan, { path: [position] }: RunSet): ReturnType<typeof namesOf> {
  return namesOf({ ...(position === undefined ? spec : stepSpec(spec, steps[position] ?? "")), name: undefined });
}
