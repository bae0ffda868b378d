import type { AuditEntry, AuditPage } from "../../contract/api/people-routes.ts";
import { Refusal } from "../../contract/errors.ts";
import { parseDuration, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { auditItems } from "../../engine/people/audit.ts";
import { AUDIT, auditKey, auditOf } from "../../ports/keys.ts";
import { isSameUser } from "../../rules/people/access.ts";
import { readTime } from "../../rules/schedules/zones.ts";

interface AuditRequest {
  run?: string;
  user?: string;
  since?: string;
  cursor?: string;
  limit?: number;
}

/** A page ends early rather than read all of history for a rare match. */
const MOST_READ = 5_000;

export async function listAudit(context: Context, request: AuditRequest): Promise<AuditPage> {
  const { run, user, since, cursor, limit = 100 } = request;
  if (cursor !== undefined && !/^\d{15}#[\w-]{1,40}$/.test(cursor)) {
    throw new Refusal("cursor: this is not a cursor of this list");
  }
  const oldest = auditKey(since === undefined ? 0 : readSince(since, context.clock.now())).sk;
  const range = { after: cursor, reverse: true, limit: user === undefined ? limit + 1 : 1_000 };
  const entries: AuditEntry[] = [];
  let read = 0;
  let current: string | undefined;
  let listed: string | undefined;
  for await (const { key, value } of auditItems.each(context, run === undefined ? AUDIT : auditOf(run), range)) {
    if (key.sk < oldest) break;
    // The pages of one change lie together, and count as one entry.
    const id = key.sk.split("#", 2).join("#");
    if (id !== current && (entries.length >= limit || read >= MOST_READ)) return { entries, cursor: current ?? null };
    current = id;
    read++;
    const { entry, ids = [] } = value;
    if (!entry || id === listed || (user !== undefined && !isSameUser(entry.user, user))) continue;
    if (run !== undefined && !ids.some((reached) => overlaps(reached, run))) continue;
    entries.push(entry);
    listed = id;
  }
  return { entries, cursor: null };
}

/** Whether the ids are the same, or one is inside the other. */
function overlaps(one: string, other: string): boolean {
  return `${one}.`.startsWith(`${other}.`) || `${other}.`.startsWith(`${one}.`);
}

/** A bare number would as soon be a year as an age. */
function readSince(typed: string, now: number): number {
  const age = /[a-z]/i.test(typed) ? parseDuration(typed) : undefined;
  return age === undefined ? readTime("since", typed, "UTC") : Math.max(0, Math.floor(now - age * SECOND));
}
