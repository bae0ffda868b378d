import type { EnvironmentReport, EnvironmentView, Layer } from "../contract/api/views.ts";
import { Refusal } from "../contract/errors.ts";
import type { EnvironmentEdit, EnvironmentScope } from "../contract/schema/environment.ts";
import type { GroupEdit } from "../contract/schema/group.ts";
import { isActive, isSuccess } from "../contract/schema/status.ts";
import { applyChange } from "../engine/changes/apply.ts";
import type { Context } from "../engine/context.ts";
import { checkInherited } from "../engine/groups/environment-check.ts";
import {
  editedSettings,
  groupNames,
  groupSettings,
  inheritedFrom,
  NO_SETTINGS,
  readSettings,
  requireGroup,
} from "../engine/groups/store.ts";
import { findEntry } from "../engine/runs/find.ts";
import { surveyLiveRuns } from "../engine/runs/survey.ts";
import { runsOf } from "../engine/runs/traverse.ts";
import { ALL_RUNS } from "../ports/keys.ts";
import { launchOf } from "../rules/jobs/request.ts";
import { nextAttemptNumber } from "../rules/runs/attempt.ts";
import type { Run } from "../rules/runs/run.ts";
import { groupOf } from "../rules/sets/plan.ts";
import { workersOf } from "../rules/spec/effective.ts";
import { DEFAULT_VARIABLES, layersOf } from "../rules/spec/launch.ts";
import { checkGroupEdit, writeGroup } from "./group.ts";

type Variable = EnvironmentView["variables"][number];
type Source = { layer: Layer; variables: Record<string, string | null>; slot?: number; party?: string; default?: true };

function checkScope({ run, group, slot, all }: EnvironmentScope): void {
  if ([run, group, all || undefined].filter((given) => given !== undefined).length !== 1) {
    throw new Refusal("give exactly one of `run`, `group` and `all`");
  }
  if (slot !== undefined && group === undefined) throw new Refusal("slot: it goes with `group`");
}

export async function listEnvironment(context: Context, scope: EnvironmentScope): Promise<EnvironmentView> {
  checkScope(scope);
  if (scope.run !== undefined) {
    for await (const { run } of runsOf(context, await findEntry(context, scope.run)))
      return viewOf(await sourcesOf(context, run));
  }
  const group = scope.group === undefined ? undefined : (await requireGroup(context, scope.group)).name;
  const settings = await readSettings(context, group === undefined ? [] : [group]);
  const { env, slotEnv } = group === undefined ? NO_SETTINGS : settings.of(group);
  const slots = slotSources(slotEnv).filter(({ slot }) => scope.slot === undefined || slot === scope.slot);
  const sources: Source[] = [{ layer: "all", variables: settings.all }, { layer: "group", variables: env }, ...slots];
  // A default is no variable of this scope, and shows here only as what one overrides.
  return {
    variables: viewOf([defaultSource(DEFAULT_VARIABLES), ...sources]).variables.filter((each) => !each.default),
  };
}

/** Released clients know a fixed list of layers, so a default is told from Slotwise's other variables by a field. */
function defaultSource(variables: Source["variables"]): Source {
  return { layer: "slotwise", default: true, variables };
}

function slotSources(slotEnv: Record<string, Record<string, string>>): Source[] {
  return Object.entries(slotEnv).map(([slot, variables]) => ({ layer: "slot", slot: Number(slot), variables }));
}

/** What a started or finished run was given, or else what its next attempt would get. */
async function sourcesOf(context: Context, run: Run): Promise<Source[]> {
  const latest = run.attempts.at(-1);
  const given = isActive(run.status) || isSuccess(run.status) ? latest : undefined;
  const settings = await readSettings(context, [groupOf(run.given)]);
  const inherited = given?.inherited ?? inheritedFrom(settings.all, settings.of(groupOf(run.given)));
  const [{ party } = {}] = workersOf(run.given, run.defaults);
  const role = { party, rank: 0, slots: given?.jobs[0]?.slots ?? [] };
  const launch = launchOf(run, { number: given?.number ?? nextAttemptNumber(run), inherited }, role);
  const parties = Object.entries(run.given.parties ?? {});
  return layersOf(context.settings, launch).flatMap(([layer, variables]): Source[] => {
    if (layer === "default") return [defaultSource(variables)];
    if (layer === "slot" && !given) return slotSources(inherited.slots);
    if (layer !== "run" || parties.length === 0) return [{ layer, variables }];
    const ofParties = parties.map(([name, { env = {} }]): Source => ({ layer: "party", party: name, variables: env }));
    return [{ layer, variables: run.given.env ?? {} }, ...ofParties];
  });
}

/** A value for one slot or party stands beside the general one. Any other replaces all that lies below it. */
function viewOf(sources: Source[]): EnvironmentView {
  const byName = new Map<string, Variable[]>();
  for (const { variables, ...source } of sources) {
    for (const [name, value] of Object.entries(variables)) {
      const below = byName.get(name) ?? [];
      const overrides = [...new Set(below.flatMap((each) => [...each.overrides, each.layer]))].filter(
        (layer) => layer !== source.layer,
      );
      const isPartial = source.slot !== undefined || source.party !== undefined;
      byName.set(name, [...(isPartial ? below : []), { name, value, ...source, overrides }]);
    }
  }
  return { variables: [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, variables]) => variables) };
}

export async function editEnvironment(context: Context, edit: EnvironmentEdit): Promise<EnvironmentReport> {
  checkScope(edit);
  const env = { ...Object.fromEntries((edit.unset ?? []).map((name) => [name, null])), ...edit.set };
  const names = Object.keys(env);
  if (names.length === 0) throw new Refusal("give variables to `set` or `unset`");
  if (edit.run !== undefined) {
    const change = await applyChange(context, { ids: [edit.run] }, { kind: "edit", set: { env } });
    return { reached: change.changed, ownValue: 0, running: change.unchanged, change };
  }

  const checkedAll = await (edit.group === undefined
    ? editAllRuns(context, env)
    : editGroup(context, edit.group, edit.slot === undefined ? { env } : { slotEnv: { [edit.slot]: env } }));

  // Counted after the write: a run that has not started by now reads the new values when it does.
  const report: EnvironmentReport = { reached: 0, ownValue: 0, running: 0 };
  const countedAll = await surveyLiveRuns(context, edit.group, (run) => {
    const setsItself = !isActive(run.status) && setsAny(run, names);
    if (setsItself) report.ownValue++;
    if (isActive(run.status)) report.running++;
    else if (!setsItself || edit.override) report.reached++;
  });
  if (!checkedAll || !countedAll) report.partial = true;
  if (edit.override) report.change = await applyChange(context, { group: edit.group }, { kind: "inherit", names });
  return report;
}

/** Says, as `editGroup` does, whether every live run was checked. */
async function editAllRuns(context: Context, env: GroupEdit["env"]): Promise<boolean> {
  const current = await readSettings(context, await groupNames(context));
  const all = editedSettings({ ...NO_SETTINGS, env: current.all }, { env }).env;
  const checkedAll = await checkInherited(context, undefined, { ...current, all });
  await groupSettings.update(context, ALL_RUNS, (settings) => editedSettings(settings ?? NO_SETTINGS, { env }));
  return checkedAll;
}

async function editGroup(context: Context, name: string, edit: GroupEdit): Promise<boolean> {
  await requireGroup(context, name);
  const checkedAll = await checkGroupEdit(context, name, edit);
  await writeGroup(context, name, edit);
  return checkedAll;
}

function setsAny({ given }: Run, names: string[]): boolean {
  const own = [given, ...Object.values(given.parties ?? {})].flatMap(({ env, secrets }) =>
    Object.keys({ ...env, ...secrets }),
  );
  return names.some((name) => own.includes(name));
}
