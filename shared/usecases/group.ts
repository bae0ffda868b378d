import type { GroupView } from "../contract/api/views.ts";
import { quote, Refusal, unknownName } from "../contract/errors.ts";
import { CARDS } from "../contract/protocol.ts";
import { DEFAULT_GROUP, type GroupEdit } from "../contract/schema/group.ts";
import type { Context } from "../engine/context.ts";
import { checkInherited } from "../engine/groups/environment-check.ts";
import {
  editedSettings,
  type GroupSettings,
  groupNames,
  groupSettings,
  limitNames,
  NO_SETTINGS,
  readSettings,
  requireGroup,
} from "../engine/groups/store.ts";
import { firstLiveRun } from "../engine/runs/traverse.ts";
import { dispatch } from "../engine/scheduling/dispatch.ts";
import { ledgers, type OpenLedger, readLedgers, readPools } from "../engine/scheduling/ledger.ts";
import { groupKey, ledgerKey } from "../ports/keys.ts";
import { readPeers } from "../ports/peers/directory.ts";
import { emptyLedger, type PoolId, poolId, usedOf } from "../rules/scheduling/ledger.ts";
import { groupOf } from "../rules/sets/plan.ts";
import { checkInheritedDevices } from "../rules/spec/devices.ts";
import { effectiveSpec } from "../rules/spec/effective.ts";
import { place } from "../rules/spec/placement.ts";

export function holderViews({ holders }: OpenLedger): GroupView["holders"] {
  return holders.map(({ id, slots, weight }) => ({ id, slots, weight }));
}

function groupView(ledger: OpenLedger, { defaults, env, slotEnv, users }: GroupSettings): GroupView {
  const { name, size = 1, paused = false, overflow, overflowAfter } = ledger;
  return {
    name,
    parallel: size,
    paused,
    used: usedOf(ledger),
    holders: holderViews(ledger),
    env,
    slotEnv,
    users,
    overflow,
    overflowAfter,
    ...defaults,
  };
}

export async function listGroups(context: Context): Promise<GroupView[]> {
  const names = await groupNames(context);
  const [found, settings] = await Promise.all([readLedgers(context, "group", names), readSettings(context, names)]);
  return [...found.values()].map((ledger) => groupView(ledger, settings.of(ledger.name)));
}

export async function showGroup(context: Context, name: string): Promise<GroupView> {
  return groupView(await requireGroup(context, name), (await readSettings(context, [name])).of(name));
}

/** Refuses an edit that would leave runs of the group unable to start. Says whether it checked all that it had to. */
export async function checkGroupEdit(
  context: Context,
  name: string,
  edit: GroupEdit,
  upcomingPeers: string[] = [],
): Promise<boolean> {
  const peers = edit.overflow?.length ? [...(await readPeers(context)).map((peer) => peer.name), ...upcomingPeers] : [];
  const unknown = edit.overflow?.find((peer) => !peers.includes(peer));
  if (unknown !== undefined) throw new Refusal(`overflow: ${unknownName("peer", unknown, peers).message}`);
  checkInheritedDevices(context.settings, edit);
  const current = await readSettings(context, [name]);
  const next = editedSettings(current.of(name), edit);
  if (edit.gpus || edit.gpuType) {
    place(context.settings.classes, effectiveSpec({ gpus: next.defaults.gpus || 1 }, next.defaults), false);
  }
  const { env, slotEnv } = current.of(name);
  if (JSON.stringify([next.env, next.slotEnv]) === JSON.stringify([env, slotEnv])) return true;
  return checkInherited(context, name, { all: current.all, of: () => next });
}

/** Creates the group, or changes what the edit names. */
export async function setGroup(context: Context, name: string, edit: GroupEdit): Promise<GroupView> {
  await checkGroupEdit(context, name, edit);
  return writeGroup(context, name, edit);
}

/** Applies an edit that has been checked. */
export async function writeGroup(context: Context, name: string, edit: GroupEdit): Promise<GroupView> {
  // Settings first, so that no run starts in a new or larger group without them.
  await groupSettings.update(context, groupKey(name), (settings) => editedSettings(settings ?? NO_SETTINGS, edit));
  await ledgers.update(context, ledgerKey("group", name), (stored) => {
    const ledger = stored ?? emptyLedger(name === DEFAULT_GROUP ? undefined : 1);
    const {
      parallel = ledger.size,
      paused = ledger.paused,
      overflow = ledger.overflow,
      overflowAfter = ledger.overflowAfter,
    } = edit;
    const spill = {
      overflow: overflow?.length ? [...new Set(overflow)] : undefined,
      overflowAfter: overflowAfter ?? undefined,
    };
    return { ...ledger, size: parallel, paused, ...spill };
  });
  // Its pause or shrink may have ended a reservation that other groups waited behind.
  await dispatch(context, [poolId("group", name), ...(await sharedPoolsOf(context, name))]);
  return showGroup(context, name);
}

async function sharedPoolsOf(context: Context, group: string): Promise<PoolId[]> {
  const limits = (await limitNames(context)).map((name) => poolId("limit", name));
  const pools = await readPools(context, [...limits, CARDS]);
  return [...pools.values()].filter(({ groups }) => groups.includes(group)).map(({ id }) => id);
}

export async function pauseGroup(context: Context, name: string, paused: boolean): Promise<GroupView> {
  await requireGroup(context, name);
  return setGroup(context, name, { paused });
}

export async function removeGroup(context: Context, name: string): Promise<void> {
  if (name === DEFAULT_GROUP) throw new Refusal(`the group ${quote(name)} always exists`, "conflict");
  const [cap] = (await requireGroup(context, name)).caps ?? [];
  if (cap !== undefined)
    throw new Refusal(
      `group ${quote(name)} is under the GPU cap ${quote(cap)}. Take it out of that first.`,
      "conflict",
    );
  const user = await firstLiveRun(context, (run) => groupOf(run.given) === name);
  await removeLedger(context, await requireGroup(context, name), user?.id);
  await groupSettings.delete(context, groupKey(name));
}

/** A run that is submitted during the removal fails with that reason when it comes up. */
export async function removeLedger(context: Context, ledger: OpenLedger, user = ledger.holders[0]?.id): Promise<void> {
  if (user === undefined && ledger.stored && (await ledgers.deleteIfUnchanged(context, ledger.stored))) return;
  const by = user === undefined ? "" : ` by run ${user}`;
  throw new Refusal(
    `${ledger.kind} ${quote(ledger.name)} is in use${by}. Cancel, edit or wait for its runs first.`,
    "conflict",
  );
}
