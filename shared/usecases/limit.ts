import type { LimitView } from "../contract/api/views.ts";
import { unknownName } from "../contract/errors.ts";
import type { LimitEdit } from "../contract/schema/group.ts";
import type { Context } from "../engine/context.ts";
import { groupNames, limitIndex, limitNames } from "../engine/groups/store.ts";
import { firstLiveRun } from "../engine/runs/traverse.ts";
import { syncCaps } from "../engine/scheduling/caps.ts";
import { dispatch, dispatchGroups } from "../engine/scheduling/dispatch.ts";
import { ledgers, type OpenLedger, readLedger, readLedgers } from "../engine/scheduling/ledger.ts";
import { syncHolders } from "../engine/scheduling/sync-holders.ts";
import { ledgerKey, limitKey } from "../ports/keys.ts";
import { halfHeld } from "../rules/scheduling/holders.ts";
import { emptyLedger, poolId, usedOf } from "../rules/scheduling/ledger.ts";
import { holderViews, removeLedger } from "./group.ts";

function limitView(ledger: OpenLedger): LimitView {
  return {
    name: ledger.name,
    size: ledger.capacity,
    gpusOf: ledger.gpusOf ?? [],
    used: usedOf(ledger),
    holders: holderViews(ledger),
  };
}

async function requireLimit(context: Context, name: string): Promise<OpenLedger> {
  const ledger = await readLedger(context, "limit", name);
  if (!ledger) throw unknownName("limit", name, await limitNames(context), "not-found");
  return ledger;
}

export async function listLimits(context: Context): Promise<LimitView[]> {
  return [...(await readLedgers(context, "limit", await limitNames(context))).values()].map(limitView);
}

/** `upcoming` are groups that are about to be made. */
export async function checkLimitEdit(
  context: Context,
  { gpusOf = [] }: LimitEdit,
  upcoming: string[] = [],
): Promise<void> {
  const known = [...(await readLedgers(context, "group", gpusOf)).keys(), ...upcoming];
  const unknown = gpusOf.find((group) => !known.includes(group));
  if (unknown !== undefined)
    throw unknownName("group", unknown, [...new Set([...(await groupNames(context)), ...upcoming])]);
}

export async function setLimit(context: Context, name: string, edit: LimitEdit): Promise<LimitView> {
  await checkLimitEdit(context, edit);
  await limitIndex.put(context, limitKey(name), {});
  const { before, after } = await ledgers.update(context, ledgerKey("limit", name), (ledger = emptyLedger()) => {
    const gpusOf = edit.gpusOf ? [...new Set(edit.gpusOf)] : ledger.gpusOf;
    return { ...ledger, size: edit.size, gpusOf, groups: [...new Set([...ledger.groups, ...(gpusOf ?? [])])] };
  });
  const toDispatch = new Set([poolId("limit", name)]);
  if (before?.value.gpusOf || after?.value.gpusOf) {
    const pools = await syncCaps(context);
    await syncHolders(context, pools, halfHeld(pools), toDispatch);
  }
  await dispatch(context, toDispatch);
  return limitView(await requireLimit(context, name));
}

export async function removeLimit(context: Context, name: string): Promise<void> {
  const user = await firstLiveRun(context, (run) => Object.hasOwn(run.given.limits ?? {}, name));
  const ledger = await requireLimit(context, name);
  // The runs under a cap never asked for it, so they can do without.
  await removeLedger(context, ledger.gpusOf?.length ? { ...ledger, holders: [] } : ledger, user?.id);
  await limitIndex.delete(context, limitKey(name));
  await syncCaps(context);
  await dispatchGroups(context, ledger.groups);
}
