import { unknownName } from "../../contract/errors.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import { DEFAULT_GROUP, type GroupDefaults, type GroupEdit } from "../../contract/schema/group.ts";
import { ALL_RUNS, GROUPS, groupKey, LIMITS } from "../../ports/keys.ts";
import type { Key } from "../../ports/store.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { DEFAULT_VARIABLES, type Inherited } from "../../rules/spec/launch.ts";
import type { Context } from "../context.ts";
import { type OpenLedger, readLedger } from "../scheduling/ledger.ts";

/** A group's settings. Its size, and whether it exists at all, are in its ledger. */
export interface GroupSettings {
  defaults: GroupDefaults;
  env: Environment;
  slotEnv: Record<string, Environment>;
  /** If it is restricted: who may use it, besides admins. */
  users?: string[];
}

export const NO_SETTINGS: GroupSettings = { defaults: {}, env: {}, slotEnv: {} };

export const groupSettings = new Table<GroupSettings>();

/** Only lists the limits, since a ledger has a partition to itself. */
export const limitIndex = new Table<Record<string, never>>();

export async function groupNames(ports: TablePorts): Promise<string[]> {
  const names = (await groupSettings.all(ports, GROUPS)).map(({ key }) => key.sk);
  return [...new Set([DEFAULT_GROUP, ...names])];
}

export async function limitNames(ports: TablePorts): Promise<string[]> {
  return (await limitIndex.all(ports, LIMITS)).map(({ key }) => key.sk);
}

export interface SettingsByGroup {
  all: Environment;
  of(group: string): GroupSettings;
}

export async function readSettings(ports: TablePorts, groups: string[]): Promise<SettingsByGroup> {
  const found = await groupSettings.getMany(ports, [ALL_RUNS, ...[...new Set(groups)].map(groupKey)]);
  const at = ({ pk, sk }: Key): GroupSettings =>
    found.find(({ key }) => key.pk === pk && key.sk === sk)?.value ?? NO_SETTINGS;
  return { all: at(ALL_RUNS).env, of: (group) => at(groupKey(group)) };
}

export function inheritedFrom(all: Environment, { env, slotEnv }: GroupSettings): Inherited {
  return { defaults: DEFAULT_VARIABLES, all, group: env, slots: slotEnv };
}

export async function readInherited(ports: TablePorts, group: string, slots: number[]): Promise<Inherited> {
  const settings = await readSettings(ports, [group]);
  const { slotEnv, ...own } = settings.of(group);
  const ofTheseSlots = Object.entries(slotEnv).filter(([slot]) => slots.includes(Number(slot)));
  return inheritedFrom(settings.all, { ...own, slotEnv: Object.fromEntries(ofTheseSlots) });
}

/** Lays an edit over a map: null removes a key, and undefined leaves it. */
function edited<T extends object>(map: T, edit: { [K in keyof T]?: T[K] | null } = {}): T {
  const given = Object.entries(edit).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    Object.entries({ ...map, ...Object.fromEntries(given) }).filter(([, value]) => value !== null),
  ) as T;
}

export function editedSettings(
  settings: GroupSettings,
  { parallel, paused, overflow, overflowAfter, env, slotEnv = {}, users = settings.users, ...defaults }: GroupEdit,
): GroupSettings {
  const slots = Object.entries(slotEnv).map(([slot, edit]) => {
    const variables = edited(settings.slotEnv[slot] ?? {}, edit);
    return [slot, Object.keys(variables).length > 0 ? variables : null];
  });
  return {
    defaults: edited(settings.defaults, defaults),
    env: edited(settings.env, env),
    slotEnv: edited(settings.slotEnv, Object.fromEntries(slots)),
    users: users?.length ? [...new Set(users)] : undefined,
  };
}

export async function requireGroup(context: Context, name: string): Promise<OpenLedger> {
  const ledger = await readLedger(context, "group", name);
  if (!ledger) throw unknownName("group", name, await groupNames(context), "not-found");
  return ledger;
}
