import type { EnvironmentReport } from "../../contract/api/views.ts";
import { Refusal } from "../../contract/errors.ts";
import type { EnvironmentEdit } from "../../contract/schema/environment.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { GroupEdit } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { isActive } from "../../contract/schema/status.ts";
import { applyChange } from "../../engine/changes/apply.ts";
import { editedSpec } from "../../engine/changes/edit.ts";
import type { Context } from "../../engine/context.ts";
import { checkInherited } from "../../engine/groups/environment-check.ts";
import {
  editedSettings,
  groupNames,
  groupSettings,
  inheritedFrom,
  NO_SETTINGS,
  readSettings,
  requireGroup,
  type SettingsByGroup,
} from "../../engine/groups/store.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { surveyLiveRuns } from "../../engine/runs/survey.ts";
import { runsOf } from "../../engine/runs/traverse.ts";
import { readLedgers } from "../../engine/scheduling/ledger.ts";
import { ALL_RUNS } from "../../ports/keys.ts";
import { requireRole } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import { checkInheritedDevices } from "../../rules/spec/devices.ts";
import { own, ownValues, reachOf, slotEffects } from "../../rules/spec/reach.ts";
import { checkGroupEdit, writeGroup } from "../group.ts";
import { checkParty, checkScope } from "./scope.ts";

type Variables = Record<string, string | null>;

function nulls(names: string[] = []): Variables {
  return Object.fromEntries(names.map((name) => [name, null]));
}

export async function editEnvironment(
  context: Context,
  principal: Principal,
  edit: EnvironmentEdit,
): Promise<EnvironmentReport> {
  checkScope(edit);
  if (edit.run === undefined) requireRole(principal, "admin", "changing the variables of a group or of all runs");
  const env = { ...nulls(edit.inherit), ...nulls(edit.unset), ...edit.set };
  if (Object.keys(env).length === 0) throw new Refusal("give variables to `set` or `unset`");
  try {
    const report = await (edit.run === undefined
      ? editInherited(context, principal, edit, env)
      : editRuns(context, principal, edit.run, edit, Object.keys(env)));
    const { bySlot, hidden, same, undo } = report;
    // The report of a plain edit stays as released programs know it.
    return {
      ...report,
      bySlot: bySlot || undefined,
      hidden: hidden || undefined,
      same: same || undefined,
      undo: edit.unset && undo,
    };
  } catch (error) {
    // The checks are a spec's, and whoever edits a variable wrote no `env`.
    throw error instanceof Refusal ? new Refusal(error.message.replace(/(?<=^|: )env\./, ""), error.kind) : error;
  }
}

/** The edit that puts a scope's own values back as they were. */
function undoOf({ run, party, group, slot, all }: EnvironmentEdit, names: string[], was?: Variables): EnvironmentEdit {
  const values = names.map((name) => [name, own(was, name)] as const);
  const having = (wanted: null | undefined) => values.flatMap(([name, value]) => (value === wanted ? [name] : []));
  const set = Object.fromEntries(values.flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : [])));
  return { run, party, group, slot, all, set, unset: having(null), inherit: having(undefined) };
}

/** Edits the variables of a run, of all runs in a set, or of one party of theirs. */
async function editRuns(
  context: Context,
  principal: Principal,
  id: string,
  edit: EnvironmentEdit,
  names: string[],
): Promise<EnvironmentReport> {
  const { party, override, inherit } = edit;
  const env = { ...nulls(edit.unset), ...edit.set };
  const action = {
    kind: "edit" as const,
    set: party === undefined ? { env } : { parties: { [party]: { env } } },
    unset: inherit?.map((name) => `${party === undefined ? "" : `parties.${party}.`}env.${name}`),
    overridden: override && party === undefined ? names : undefined,
  };
  const sets = ({ env, secrets }: Spec): boolean =>
    names.some((name) => own({ ...env, ...secrets }, name) !== undefined);

  const counts = { ownValue: 0, same: 0, unreached: 0 };
  const undos = new Map<string, EnvironmentEdit | undefined>();
  for await (const { run } of runsOf(context, await findEntry(context, id))) {
    checkParty(run, party);
    const { given } = run;
    const scope = (party === undefined ? given : given.parties?.[party]) ?? {};
    const isKept = party === undefined && Object.values(given.parties ?? {}).some(sets);
    const undo = sets({ secrets: scope.secrets }) || (isKept && override) ? undefined : undoOf(edit, names, scope.env);
    if (undos.size < 2) undos.set(JSON.stringify(undo ?? null), undo);
    if (isActive(run.status)) continue;
    const [before, after] = [given, editedSpec(given, action)].map((spec) => JSON.stringify(ownValues(spec, names)));
    if (isKept) counts.ownValue++;
    if (before === after) counts.unreached++;
    if (before === after && !isKept) counts.same++;
  }

  const change = await applyChange(context, principal, { ids: [id] }, action);
  const [undo] = undos.size === 1 ? undos.values() : [];
  const { unreached, ...rest } = counts;
  return { reached: Math.max(0, change.changed - unreached), ...rest, running: change.unchanged, change, undo };
}

/** Edits the variables of all runs, a group or a slot. */
async function editInherited(
  context: Context,
  principal: Principal,
  edit: EnvironmentEdit,
  env: Variables,
): Promise<EnvironmentReport> {
  const { group, slot, override = false } = edit;
  const names = Object.keys(env);
  const groups = group === undefined ? await groupNames(context) : [(await requireGroup(context, group)).name];
  const before = await readSettings(context, groups);
  const groupEdit: GroupEdit = slot === undefined ? { env } : { slotEnv: { [slot]: env } };
  let after: SettingsByGroup;
  let was: Environment | undefined;
  let checkedAll: boolean;
  if (group === undefined) {
    was = before.all;
    after = { ...before, all: editedSettings({ ...NO_SETTINGS, env: was }, groupEdit).env };
    checkInheritedDevices(context.settings, groupEdit);
    checkedAll = await checkInherited(context, undefined, after);
    await groupSettings.update(context, ALL_RUNS, (settings) => editedSettings(settings ?? NO_SETTINGS, groupEdit));
  } else {
    was = slot === undefined ? before.of(group).env : before.of(group).slotEnv[slot];
    after = { ...before, of: (name) => editedSettings(before.of(name), groupEdit) };
    checkedAll = await checkGroupEdit(context, group, groupEdit);
    await writeGroup(context, group, groupEdit);
  }

  const layer = group === undefined ? "all" : slot === undefined ? "group" : "slot";
  const inherited = ({ all, of }: SettingsByGroup, name: string) => inheritedFrom(all, of(name));
  const effects = new Map(
    [...(await readLedgers(context, "group", groups))].map(([name, { capacity }]) => [
      name,
      slotEffects(names, layer, [inherited(before, name), inherited(after, name)], capacity),
    ]),
  );
  // Counted after the write: a run that has not started by now reads the new values when it does.
  const counts = { reached: 0, bySlot: 0, hidden: 0, same: 0, ownValue: 0, running: 0 };
  const countedAll = await surveyLiveRuns(context, group, ({ status, given }) => {
    const ofGroup = effects.get(groupOf(given));
    if (isActive(status)) counts.running++;
    else if (ofGroup) for (const count of reachOf(ownValues(given, names), ofGroup, override)) counts[count]++;
  });
  const report: EnvironmentReport = { ...counts, ...(!(checkedAll && countedAll) && { partial: true }) };
  if (!override) return { ...report, undo: undoOf(edit, names, was) };
  return { ...report, change: await applyChange(context, principal, { group }, { kind: "inherit", names }) };
}
