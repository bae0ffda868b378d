import type { AuditEntry } from "../../contract/api/people-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { messageOf } from "../../contract/errors.ts";
import { DAY, formatInstant } from "../../contract/units.ts";
import { AUDIT, auditKey, auditOf } from "../../ports/keys.ts";
import { randomToken } from "../../ports/random.ts";
import { Table } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import type { Deed } from "../../rules/people/deed.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Context } from "../context.ts";

/** The trail is in order of time. What reached a submission has a copy under that, with the same sort key. */
interface AuditItem {
  entry?: AuditEntry;
  /** In the trail: the submissions that have a copy, which expires with this. */
  roots?: string[];
  /** In a copy: the runs and sets that it reached. */
  ids?: string[];
}

export const auditItems = new Table<AuditItem>();

type Actor = Pick<Principal, "user" | "caller">;

function entryOf(at: number, { user, caller }: Actor, deed: Deed): AuditEntry {
  return { at: formatInstant(at), user: user ?? null, caller: caller ?? null, ...deed };
}

function copiesOf(sk: string, entry: AuditEntry, ids: string[]) {
  const roots = [...new Set(ids.map(rootOf))];
  const copies = roots.map((root) => ({
    key: { pk: auditOf(root), sk },
    value: { entry, ids: ids.filter((id) => rootOf(id) === root) },
  }));
  return { roots, copies };
}

/** Records what has been done. It cannot be undone by then, so a failure is logged and the request still succeeds. */
export async function audit(
  context: Context,
  actor: Actor,
  deed: Deed,
  reached = deed.action === "submit" && deed.target ? [deed.target] : [],
): Promise<void> {
  const now = context.clock.now();
  const key = auditKey(now, randomToken(context));
  const entry = entryOf(now, actor, deed);
  const { roots, copies } = copiesOf(key.sk, entry, reached);
  await auditItems.putMany(context, [{ key, value: { entry, roots } }, ...copies]).catch((error: unknown) => {
    context.log.error(`not in the audit trail: ${JSON.stringify(entry)}: ${messageOf(error)}`);
  });
}

/** Files a change under the runs that one of its pages has reached. It can be repeated. */
export async function auditReach(
  context: Context,
  change: { number: number; createdAt: number },
  actor: Actor,
  deed: Deed,
  ids: string[],
): Promise<void> {
  if (ids.length === 0) return;
  const key = auditKey(change.createdAt, `c-${change.number}`, hashOf(ids.toSorted(), 12));
  const { roots, copies } = copiesOf(key.sk, entryOf(change.createdAt, actor, deed), ids);
  await auditItems.putMany(context, [{ key, value: { roots } }, ...copies]);
}

export async function expireAudit(context: Context): Promise<void> {
  const end = auditKey(context.clock.now() - bounds.auditDays * DAY).sk;
  for (;;) {
    const old = (await auditItems.page(context, AUDIT, { limit: 100 })).items.filter(({ key }) => key.sk < end);
    if (old.length === 0 || !context.allowance.spend()) return;
    const copies = old.flatMap(({ key, value }) => value.roots?.map((root) => ({ ...key, pk: auditOf(root) })) ?? []);
    await auditItems.deleteMany(context, copies);
    await auditItems.deleteMany(
      context,
      old.map(({ key }) => key),
    );
  }
}
