import type { LimitView } from "../contract/api/views.ts";
import { unknownName } from "../contract/errors.ts";
import type { Context } from "../engine/context.ts";
import { limitIndex, limitNames } from "../engine/groups/store.ts";
import { firstLiveRun } from "../engine/runs/traverse.ts";
import { dispatch } from "../engine/slots/dispatch.ts";
import { ledgers, type OpenLedger, readLedger, readLedgers } from "../engine/slots/ledger.ts";
import { ledgerKey, limitKey } from "../ports/keys.ts";
import { emptyLedger, usedOf } from "../rules/slots/ledger.ts";
import { holderViews, removeLedger } from "./group.ts";

function limitView(ledger: OpenLedger): LimitView {
  return { name: ledger.name, size: ledger.capacity, used: usedOf(ledger), holders: holderViews(ledger) };
}

async function requireLimit(context: Context, name: string): Promise<OpenLedger> {
  const ledger = await readLedger(context, "limit", name);
  if (!ledger) throw unknownName("limit", name, await limitNames(context), "not-found");
  return ledger;
}

export async function listLimits(context: Context): Promise<LimitView[]> {
  return [...(await readLedgers(context, "limit", await limitNames(context))).values()].map(limitView);
}

export async function setLimit(context: Context, name: string, size: number): Promise<LimitView> {
  await limitIndex.put(context, limitKey(name), {});
  const { after } = await ledgers.update(context, ledgerKey("limit", name), (ledger) => ({
    ...(ledger ?? emptyLedger()),
    size,
  }));
  await dispatch(context, after?.value.groups ?? []);
  return limitView(await requireLimit(context, name));
}

export async function removeLimit(context: Context, name: string): Promise<void> {
  const user = await firstLiveRun(context, (run) => Object.hasOwn(run.given.limits ?? {}, name));
  await removeLedger(context, await requireLimit(context, name), user?.id);
  await limitIndex.delete(context, limitKey(name));
}
