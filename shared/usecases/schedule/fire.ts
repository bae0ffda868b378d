import type { FiringView } from "../../contract/api/schedule-views.ts";
import type { TriggerEvent } from "../../contract/schema/schedule.ts";
import { SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { advanceFiring, awaitFiring } from "../../engine/firings/advance.ts";
import { type Delivery, storeFiring } from "../../engine/firings/deliver.ts";
import { firings, viewOfFiring } from "../../engine/firings/firing.ts";
import { ownKey } from "../../engine/runs/idempotency.ts";
import { findOwnSchedule, readSchedule } from "../../engine/schedules/schedule.ts";
import { firingKey } from "../../ports/keys.ts";
import { randomToken } from "../../ports/random.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { fingerprintOf } from "../../rules/schedules/rule.ts";
import { readTime } from "../../rules/schedules/zones.ts";

/** Well inside the API's 30 seconds. */
const LONGEST_WAIT = 20 * SECOND;

export async function fireByHand(
  context: Context,
  principal: Principal,
  name: string,
  at?: string,
  key?: string,
): Promise<FiringView> {
  const { rule } = await findOwnSchedule(context, principal, name);
  const occasion =
    at === undefined
      ? { identity: `request ${ownKey(principal, key ?? randomToken(context))}` }
      : { time: readTime("at", at, rule.zone) };
  const stored = await storeFiring(context, { schedule: name, source: "manual", ...occasion });
  return viewOfFiring(await awaitFiring(context, await advanceFiring(context, stored), LONGEST_WAIT));
}

/** Undefined for a delivery from a timer that its schedule no longer has. */
export async function fireFromTimer(
  context: Context,
  { schedule: name, scheduledTime, rule }: { schedule: string; scheduledTime: string; rule?: string },
): Promise<FiringView | undefined> {
  const time = readTime("scheduledTime", scheduledTime, "UTC");
  const schedule = await readSchedule(context, name);
  const replaced = schedule && rule !== undefined && rule !== fingerprintOf(schedule.rule) && time > schedule.armedAt;
  if (schedule && !replaced) return carryOut(context, { schedule: name, source: "timer", time });
  context.log.info(`schedule ${name} was ${schedule ? "edited" : "removed"}, so it does not fire for ${scheduledTime}`);
  return undefined;
}

export async function fireFromPattern(
  context: Context,
  name: string,
  raw: { id: string; detail?: TriggerEvent["detail"] },
): Promise<FiringView | undefined> {
  if (!(await readSchedule(context, name))?.definition.on) {
    context.log.info(`no schedule ${name} waits for events, so the event ${raw.id} fires nothing`);
    return undefined;
  }
  const event = { detail: {}, ...raw, type: "eventbridge" };
  return carryOut(context, { schedule: name, source: "event", identity: `eventbridge ${raw.id}`, event, depth: 1 });
}

/** For a firing that another Lambda has stored. Undefined if the word comes so late that it has expired. */
export async function continueFiring(context: Context, id: string): Promise<FiringView | undefined> {
  const stored = await firings.get(context, firingKey(id));
  return stored && viewOfFiring(await advanceFiring(context, stored, { patient: true }));
}

async function carryOut(context: Context, delivery: Delivery): Promise<FiringView> {
  return viewOfFiring(await advanceFiring(context, await storeFiring(context, delivery), { patient: true }));
}
