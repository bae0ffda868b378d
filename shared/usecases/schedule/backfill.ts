import type { BackfillView } from "../../contract/api/schedule-views.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { Work } from "../../contract/protocol.ts";
import { type BackfillRequest, scheduleBounds } from "../../contract/schema/schedule.ts";
import { SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { continueLater } from "../../engine/continue-later.ts";
import { advanceFiring, awaitFiring } from "../../engine/firings/advance.ts";
import { type Backfill, backfills, isOver } from "../../engine/firings/backfills.ts";
import { storeFiring } from "../../engine/firings/deliver.ts";
import { overlapStates, statusOfFiring } from "../../engine/firings/firing.ts";
import { mark, unmark } from "../../engine/markers.ts";
import { ownKey } from "../../engine/runs/idempotency.ts";
import { findOwnSchedule, readSchedule } from "../../engine/schedules/schedule.ts";
import { backfillKey, overlapKey } from "../../ports/keys.ts";
import { randomToken } from "../../ports/random.ts";
import { hashOf } from "../../rules/hash.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { nextTime, nextTimes } from "../../rules/schedules/rule.ts";
import { readTime } from "../../rules/schedules/zones.ts";

/** Leaves most of the buffer to the schedule's own firings. */
const MOST_BUFFERED = 100;

function viewOf({ id, schedule, total, delivered, counts, status }: Backfill): BackfillView {
  return { id, schedule, total, delivered, counts, status };
}

export async function startBackfill(
  context: Context,
  principal: Principal,
  name: string,
  request: BackfillRequest,
  key?: string,
): Promise<BackfillView> {
  const { rule, definition } = await findOwnSchedule(context, principal, name);
  if (rule.kind === "event") throw new Refusal(`schedule ${name} fires on events, so it has no times to backfill`);
  const now = context.clock.now();
  const from = readTime("from", request.from, rule.zone);
  const to = request.to.trim().toLowerCase() === "now" ? now : readTime("to", request.to, rule.zone);
  if (to < from) throw new Refusal(`to: ${quote(request.to)} is before from, ${quote(request.from)}`);
  if (from > now)
    throw new Refusal(`from: ${quote(request.from)} is in the future, and only past times are backfilled`);
  // Firing a future time now would keep it from firing when it comes.
  const total = nextTimes(rule, from - 1, scheduleBounds.backfill + 1, Math.min(to, now)).length;
  if (total > scheduleBounds.backfill) {
    throw new Refusal(`that range holds more than ${scheduleBounds.backfill} times; backfill it in parts`, "too-large");
  }
  // Under the schedule's own `skip` or `cancel-other`, all but one of the times would be lost.
  const overlap = request.overlap ?? ((definition.overlap ?? "allow") === "allow" ? "allow" : "buffer-all");
  const id = hashOf([name, request, ownKey(principal, key ?? randomToken(context))], 16);
  const work: Work = { kind: "backfill", id };
  const progress = { total, delivered: 0, counts: {}, cursor: from - 1, status: "running" } as const;
  await mark(context, work);
  const stored = await backfills.putIfAbsent(context, backfillKey(id), {
    id,
    schedule: name,
    rule,
    overlap,
    createdAt: now,
    ...progress,
  });
  await continueLater(context, work);
  return viewOf(stored.value);
}

export async function showBackfill(context: Context, id: string): Promise<BackfillView> {
  const stored = await backfills.get(context, backfillKey(id));
  if (!stored) throw new Refusal(`unknown backfill ${quote(id)}`, "not-found");
  return viewOf(stored.value);
}

/** Delivers times in order from the stored cursor while the allowance lasts. False if there is no such backfill. */
export async function continueBackfill(context: Context, id: string): Promise<boolean> {
  let stored = await backfills.get(context, backfillKey(id));
  if (!stored) return false;
  while (!isOver(stored.value)) {
    if (!context.allowance.spend(2)) return true;
    const moved = await deliverNext(context, stored.value);
    const written: typeof stored | undefined = await backfills.write(context, stored.key, moved, stored);
    // Whoever wrote first carries on.
    if (!written || moved.status === "waiting") return true;
    stored = written;
  }
  await unmark(context, { kind: "backfill", id });
  return true;
}

async function deliverNext(context: Context, backfill: Backfill): Promise<Backfill> {
  const { id, schedule, rule, overlap, total, delivered } = backfill;
  const time = nextTime(rule, backfill.cursor);
  if (time === undefined || delivered === total) return { ...backfill, status: "done" };
  if (!(await readSchedule(context, schedule))) return { ...backfill, status: "stopped" };
  const buffered = (await overlapStates.get(context, overlapKey(schedule)))?.value.waiting.length ?? 0;
  if (buffered >= MOST_BUFFERED) return { ...backfill, status: "waiting" };
  const delivery = { schedule, source: "backfill", time, backfill: { id, overlap } } as const;
  let stored = await storeFiring(context, delivery);
  if (stored.value.backfill?.id !== id && !stored.value.closed) {
    // An earlier delivery of this time is unfinished. If it ends as skipped, this one revives it.
    await advanceFiring(context, stored);
    stored = await storeFiring(context, delivery);
  }
  // Waiting keeps the runs in order, and a user's resolver from being called thousands of times at once.
  const firing = await awaitFiring(context, await advanceFiring(context, stored), 5 * SECOND);
  const outcome = firing.backfill?.id === id ? statusOfFiring(firing) : "earlier";
  const counts = { ...backfill.counts, [outcome]: (backfill.counts[outcome] ?? 0) + 1 };
  return { ...backfill, counts, cursor: time, delivered: delivered + 1, status: "running" };
}
