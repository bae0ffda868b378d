import { DAY, HOUR, SECOND } from "../../contract/units.ts";
import { applyChange } from "../../engine/changes/apply.ts";
import { changes } from "../../engine/changes/change.ts";
import type { Context } from "../../engine/context.ts";
import { expireFirings } from "../../engine/firings/expire.ts";
import { tidyHosted } from "../../engine/hosting/live.ts";
import { expireRemains } from "../../engine/hosting/record.ts";
import { expireAudit } from "../../engine/people/audit.ts";
import { expireEnds } from "../../engine/runs/ends.ts";
import { forgetKey } from "../../engine/runs/idempotency.ts";
import { entries } from "../../engine/runs/store.ts";
import { CHANGES, reconcilerKey, SUBMISSIONS } from "../../ports/keys.ts";
import { Table } from "../../ports/table.ts";
import { SYSTEM } from "../../rules/people/principal.ts";

const lastExpiry = new Table<{ at: number }>();

/** Once an hour at most, removes finished changes and whatever has outlived the retention. */
export async function expire(context: Context): Promise<void> {
  const now = context.clock.now();
  const retention = context.settings.retentionSeconds * SECOND;
  const interval = Math.min(HOUR, retention || HOUR);
  const { before, after } = await lastExpiry.update(context, reconcilerKey("expiry"), (last) =>
    last && Math.abs(now - last.at) < interval ? undefined : { at: now },
  );
  if (before === after) return;

  for await (const { key, value } of changes.each(context, CHANGES, { limit: 25 })) {
    if (value.createdAt > now - DAY || !context.allowance.spend()) break;
    if (!value.done) continue;
    if (value.key) await forgetKey(context, value.key);
    await changes.delete(context, key);
  }
  await expireAudit(context);
  await expireRemains(context);
  await tidyHosted(context);
  if (retention === 0) return;
  const endedBefore = now - retention;
  const [oldest] = (await entries.page(context, SUBMISSIONS, { limit: 1 })).items;
  if (oldest && oldest.value.createdAt <= endedBefore)
    await applyChange(context, SYSTEM, {}, { kind: "clean", endedBefore, expire: true });
  await expireEnds(context, endedBefore);
  await expireFirings(context, endedBefore);
}
